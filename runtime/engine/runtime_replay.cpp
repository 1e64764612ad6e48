// Trying a build's code against recorded histories.

#include <perdure/runtime.hpp>

#include "runtime/engine/engine.hpp"
#include "runtime/store/history.hpp"
#include "runtime/task/reexecution.hpp"
#include "schema/base/text.hpp"

namespace perdure {

namespace {

ReplayResult try_run(detail::Engine& engine, detail::RecordedRun run) {
  ReplayResult result{run.id, run.name, {}};
  const detail::Definition* definition = engine.definition(run.name);
  result.divergence =
      definition != nullptr
          ? detail::reexecute(*definition, std::move(run), engine.options().stack_bytes)
          : detail::concat("this runtime does not define `", run.name, "`");
  return result;
}

/// Returns nothing if the task has ended, or has nothing to re-execute.
std::optional<ReplayResult> try_stored(detail::Engine& engine, const std::string& id) {
  const std::shared_ptr<detail::Connection>& store = engine.reader();
  for (auto task = store->find(id); task && !has_ended(task->status) && task->entries != 0;) {
    ReplayResult result = try_run(engine, {task->id,
                                           task->name,
                                           store->read_input(task->key),
                                           task->first_sequence,
                                           detail::stored_journal(store, task->key, task->entries),
                                           TaskStatus::running,
                                           {}});
    // A worker may have begun the next run meanwhile, and so have replaced the journal.
    const auto before = std::exchange(task, store->find(id));
    if (task && task->key == before->key && task->run == before->run) return result;
    if (result.ok()) break;
  }
  return std::nullopt;
}

}  // namespace

ReplayResult Runtime::replay(const std::filesystem::path& history) const {
  detail::require_client("replay a history");
  detail::History file = detail::read_history(history);
  const std::uint64_t length = file.entries.size();
  const auto read = [&](std::uint64_t) { return std::move(file.entries); };
  return try_run(*engine_, {file.id, file.name, std::move(file.input), file.first_sequence,
                            detail::Journal{read, length}, file.status, std::move(file.result)});
}

std::vector<ReplayResult> Runtime::check_unfinished() const {
  using enum TaskStatus;
  detail::require_client("check histories");
  std::vector<ReplayResult> failures;
  // A task that crashes its process would crash this one.
  detail::TaskFilter filter{.statuses = {running, paused, diverged}};
  for (;;) {
    const auto page =
        engine_->with_store([&](detail::Connection& store) { return store.list(filter); });
    if (page.empty()) return failures;
    for (const detail::TaskRecord& task : page) {
      auto result =
          engine_->with_store([&](detail::Connection&) { return try_stored(*engine_, task.id); });
      if (result && !result->ok()) failures.push_back(std::move(*result));
    }
    filter.after = page.back().key;
  }
}

}  // namespace perdure
