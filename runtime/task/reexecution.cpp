#include "runtime/task/reexecution.hpp"

#include "runtime/coroutine/fiber.hpp"
#include "runtime/store/stored_messages.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

std::string describe_end(TaskStatus status, std::string_view result) {
  constexpr std::size_t shown_bytes = 400;
  return concat(to_string(status), " with ", plain_json(result).substr(0, shown_bytes));
}

bool same_end(const Conclusion& now, const RecordedRun& run) {
  return now.status == run.status && same_payload(now.result, run.result);
}

std::string first_new_command(const TaskWrite& unwritten) {
  for (const Entry& entry : unwritten.entries) {
    if (entry.kind != EntryKind::log && entry.kind != EntryKind::patch) {
      return describe_command(entry.kind, entry.name);
    }
  }
  return {};
}

std::string follow(Execution& execution, const RecordedRun& run) {
  // A task that was terminated has a journal that just stops, and one that failed may be retried.
  const bool ran_to_end = run.status == TaskStatus::succeeded;
  for (;;) {
    const Execution::Stop stop = execution.advance();
    const auto* conclusion = std::get_if<Conclusion>(&execution.ending());
    if (conclusion != nullptr && conclusion->status == TaskStatus::diverged) {
      return Failure::from_json(conclusion->result).message;
    }
    const std::string further = first_new_command(execution.unwritten());
    const std::string recorded = "the task " + describe_end(run.status, run.result);
    if (ran_to_end && !further.empty())
      return concat(recorded, ", but the code asks for ", further);
    if (stop == Execution::Stop::ended) {
      if (!ran_to_end || (conclusion != nullptr && same_end(*conclusion, run))) return {};
      return concat(recorded, ", but now it has ",
                    conclusion != nullptr ? describe_end(conclusion->status, conclusion->result)
                                          : "continued as new");
    }
    const Journal& journal = execution.journal();
    if (!ran_to_end && !journal.replaying() && !journal.has_events()) return {};
    if (stop == Execution::Stop::waiting) return concat(recorded, ", but the code still waits");
    execution.confirm(execution.journal().length());
    execution.confirm_children();
  }
}

}  // namespace

std::string reexecute(const Definition& definition, RecordedRun run, std::size_t stack_bytes) {
  const Environment environment;
  std::optional<Execution> execution;
  try {
    execution.emplace(definition, TaskIdentity{run.id, run.name, {new_cookie(), 1}}, environment,
                      std::move(run.journal), run.input,
                      Progress{.next_sequence = run.first_sequence}, stack_bytes);
  } catch (const Error& error) {
    if (error.code() != Errc::invalid_argument) throw;
    return error.what();
  }
  return follow(*execution, run);
}

}  // namespace perdure::detail
