#include "runtime/store/sqlite/journal.hpp"

#include "runtime/store/sqlite/tables.hpp"
#include "schema/text.hpp"

namespace perdure::detail::sqlite_store {

namespace {

/// A tail is settled whenever its journal's length passes a multiple of this.
constexpr std::uint64_t tail_entries = 16;

}  // namespace

std::uint64_t journal_length(Database& db, TaskKey task) {
  auto last =
      db.value<std::uint64_t>("SELECT max(position) FROM journal_tails WHERE task = ?", task);
  if (!last)
    last = db.value<std::uint64_t>("SELECT max(position) FROM journal WHERE task = ?", task);
  return last ? *last + 1 : 0;
}

void append_to_journal(Database& db, TaskKey task, std::span<const Entry> entries) {
  if (entries.empty()) return;
  std::uint64_t length = journal_length(db, task);
  const bool fits_tail = length % tail_entries + entries.size() < tail_entries;
  if (!fits_tail) settle_journal(db, task);
  const std::string_view insert = fits_tail
                                      ? "INSERT INTO journal_tails VALUES (?, ?, ?, ?, ?, ?, ?)"
                                      : "INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?, ?)";
  for (const Entry& entry : entries) {
    if (entry.position != length) {
      fail(Errc::invalid_argument, "entry ", entry.position, " does not continue a journal of ",
           length, " entries");
    }
    ++length;
    std::optional<std::string_view> payload;
    if (entry.payload.size() <= max_inline_payload_bytes) {
      payload = entry.payload;
    } else {
      db.execute("INSERT INTO large_payloads VALUES (?, ?, ?)", task, entry.position,
                 entry.payload);
    }
    db.execute(insert, task, entry.position, entry.kind, entry.sequence, entry.at, entry.name,
               payload);
  }
}

std::vector<Entry> journal_from(Database& db, TaskKey task, std::uint64_t position) {
  constexpr std::size_t page_bytes = std::size_t{16} << 20;
  std::vector<Entry> entries;
  if (position >= journal_length(db, task)) return entries;
  auto rows = db.query(
      "SELECT position, kind, sequence, at, name, payload FROM journal"
      " WHERE task = ?1 AND position >= ?2 UNION ALL"
      " SELECT position, kind, sequence, at, name, payload FROM journal_tails"
      " WHERE task = ?1 AND position >= ?2 ORDER BY position LIMIT 1000",
      task, position);
  Entry entry;
  std::optional<std::string> payload;
  for (std::size_t bytes = 0;
       bytes < page_bytes &&
       rows.next(entry.position, entry.kind, entry.sequence, entry.at, entry.name, payload);) {
    if (!payload) {
      payload = db.value<std::string>(
          "SELECT payload FROM large_payloads WHERE task = ? AND position = ?", task,
          entry.position);
    }
    if (!payload || entry.position != position++) db.fail_with(SQLITE_CORRUPT);
    bytes += payload->size();
    entries.emplace_back(entry).payload = std::move(*payload);
  }
  return entries;
}

void settle_journal(Database& db, TaskKey task) {
  if (db.execute("INSERT INTO journal SELECT * FROM journal_tails WHERE task = ?", task) != 0) {
    db.execute("DELETE FROM journal_tails WHERE task = ?", task);
  }
}

void revive_last_steps(Database& db, TaskKey task) {
  const auto last_command = db.value<std::int64_t>(
      "SELECT position FROM journal WHERE task = ? AND (kind < ? OR kind IN (?, ?, ?, ?))"
      " ORDER BY position DESC LIMIT 1",
      task, EntryKind::log, EntryKind::timer_fired, EntryKind::signal, EntryKind::signal_rejected,
      EntryKind::cancelled);
  db.execute("UPDATE journal SET kind = ? WHERE task = ? AND position > ? AND kind = ?",
             EntryKind::step_revived, task, last_command.value_or(-1), EntryKind::step_failed);
}

void drop_journal(Database& db, TaskKey task) {
  db.execute("DELETE FROM journal WHERE task = ?", task);
  db.execute("DELETE FROM journal_tails WHERE task = ?", task);
  db.execute("DELETE FROM large_payloads WHERE task = ?", task);
}

}  // namespace perdure::detail::sqlite_store
