#include "runtime/store/sqlite/reading.hpp"

namespace perdure::detail::sqlite_store {

std::string first_input_of(Database& db, TaskKey task) {
  return db.value<std::string>("SELECT payload FROM inputs WHERE task = ?", task).value_or("");
}

std::string input_of(Database& db, TaskKey task) {
  auto input = db.value<std::string>("SELECT payload FROM continued_inputs WHERE task = ?", task);
  return input ? std::move(*input) : first_input_of(db, task);
}

std::optional<StoredSnapshot> snapshot_of(Database& db, TaskKey task) {
  StoredSnapshot snapshot;
  if (!db.query("SELECT position, build_id, progress, image FROM snapshots WHERE task = ?", task)
           .next(snapshot.position, snapshot.build_id, snapshot.progress, snapshot.image)) {
    return std::nullopt;
  }
  return snapshot;
}

Inbox inbox_of(Database& db, TaskKey task, std::uint64_t after, std::uint32_t limit) {
  Inbox inbox;
  db.query("SELECT inbox_version, cancel_requested, status = ? FROM tasks WHERE key = ?",
           TaskStatus::paused, task)
      .next(inbox.version, inbox.cancel_requested, inbox.paused);
  if (after >= inbox.version) return inbox;
  auto rows = db.query(
      "SELECT number, kind, name, sequence, payload, sent_at FROM messages"
      " WHERE task = ? AND number > ? ORDER BY number LIMIT ?",
      task, after, limit);
  for (Message m; rows.next(m.number, m.kind, m.name, m.sequence, m.payload, m.sent_at); m = {}) {
    inbox.messages.push_back(std::move(m));
  }
  return inbox;
}

std::map<std::string, std::string> published_by(Database& db, TaskKey task,
                                                std::optional<std::string_view> name) {
  auto rows =
      name ? db.query("SELECT name, payload FROM published WHERE task = ? AND name = ?", task, name)
           : db.query("SELECT name, payload FROM published WHERE task = ?", task);
  std::map<std::string, std::string> values;
  for (std::string key, payload; rows.next(key, payload);) values[key].swap(payload);
  return values;
}

}  // namespace perdure::detail::sqlite_store
