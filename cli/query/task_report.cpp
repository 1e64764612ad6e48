#include "cli/query/task_report.hpp"

#include <algorithm>

#include "cli/query/task_store.hpp"
#include "runtime/store/connection.hpp"
#include "runtime/store/stored_messages.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::query {
namespace {

std::optional<SnapshotPart> read_snapshot_part(Connection& store, TaskKey task) {
  const auto stored = store.read_snapshot(task);
  if (!stored) return std::nullopt;
  SnapshotPart part{stored->build_id, stored->position, stored->image.size()};
  try {
    inspect::SnapshotView view{Snapshot::from_bytes(stored->image)};
    part.frames = inspect::backtrace(view, {});
  } catch (const Error& error) {
    part.damage = error.what();
  }
  return part;
}

void read_entries(Connection& store, std::optional<std::uint64_t> from, std::uint64_t entries,
                  TaskReport& report) {
  const TaskRecord& task = report.task;
  const std::uint64_t count = std::min(entries, task.entries);
  const std::uint64_t first = std::min(from.value_or(task.entries - count), task.entries);
  const std::uint64_t last = std::min(first + count, task.entries);

  // What an unfinished task waits for may have begun anywhere in its journal.
  const bool is_open = !has_ended(task.status);
  const std::uint64_t end = is_open ? task.entries : last;
  OpenCommands open;
  for (std::uint64_t next = is_open ? 0 : first; next < end;) {
    std::vector<Entry> page = store.read_journal(task.key, next);
    if (page.empty()) break;
    next = page.back().position + 1;
    for (Entry& entry : page) {
      if (entry.position >= end) break;
      if (is_open) explaining([&] { open.add(entry); }, "entry ", entry.position, " is damaged");
      if (entry.position >= first && entry.position < last) {
        entry.payload = plain_json(entry.payload);
        report.history.push_back(std::move(entry));
      }
    }
  }
  report.open_commands = open.list();
}

}  // namespace

TaskReport TaskStore::report(std::string_view id, std::optional<std::uint64_t> from,
                             std::uint64_t entries) const {
  Connection& store = *connection_;
  const std::vector<std::string> defined = store.definitions();
  for (int attempt = 0; attempt < 10; ++attempt) {
    // The snapshot is read before the record that counts, so that it is never ahead of it.
    const TaskRecord earlier = find(id);
    TaskReport report;
    report.snapshot = read_snapshot_part(store, earlier.key);
    report.task = find(id);
    const TaskRecord& task = report.task;
    const bool has_result = has_settled(task.status) || task.status == TaskStatus::pending;

    report.is_defined = std::ranges::find(defined, task.name) != defined.end();
    report.input = plain_json(store.read_input(task.key));
    if (has_result) report.result = plain_json(store.read_result(task.key));
    report.published = store.read_published(task.key, std::nullopt);
    for (auto& [name, value] : report.published) value = plain_json(value);
    report.inbox = store.read_inbox(task.key, 0).messages;
    for (Message& message : report.inbox) message.payload = plain_json(message.payload);
    read_entries(store, from, entries, report);

    const TaskRecord later = find(id);
    if (later.key == earlier.key && later.run == earlier.run &&
        (!has_result || (later.status == task.status && later.generation == task.generation))) {
      return report;
    }
  }
  fail(Errc::invalid_state, "the task keeps starting anew while it is read; pause it to see it");
}

}  // namespace perdure::detail::query
