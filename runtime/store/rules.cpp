#include "runtime/store/rules.hpp"

#include "schema/base/printable.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

std::string in_quotes(std::string_view name) { return concat('"', printable(name), '"'); }

std::string_view state_in_words(TaskStatus status) {
  constexpr std::string_view words[] = {"is pending",   "is running",   "is paused",
                                        "has diverged", "has crashed",  "has succeeded",
                                        "has failed",   "was cancelled"};
  return words[static_cast<std::size_t>(status) - 1];
}

}  // namespace

Error unknown_id(std::string_view id) {
  return {Errc::unknown_task, concat("no task has the id ", in_quotes(id))};
}

Error unknown_name(std::string_view name, std::span<const std::string> defined) {
  constexpr std::size_t most_listed = 50;
  std::string known;
  for (const auto& one : defined.first(std::min(defined.size(), most_listed))) {
    known += (known.empty() ? "" : ", ") + in_quotes(one);
  }
  if (defined.size() > most_listed) known += concat(" and ", defined.size() - most_listed, " more");
  return {Errc::unknown_task, concat("no worker has defined a task named ", in_quotes(name), "; ",
                                     known.empty() ? "none is defined" : "the names are ", known)};
}

Error conflicting(const Submission& submission, std::string_view existing_name) {
  const std::string difference =
      existing_name == submission.name
          ? "with another input"
          : concat("named ", in_quotes(existing_name), ", not ", in_quotes(submission.name));
  return {Errc::conflict, concat("the id ", in_quotes(submission.id), " belongs to a task ",
                                 difference, "; give a new task a new id")};
}

Error id_taken(std::string_view id) {
  return {Errc::conflict,
          concat("the id ", in_quotes(id), " belongs to another task; give a child a new id")};
}

Error signal_too_late(std::string_view id, TaskStatus status) {
  return {Errc::invalid_state,
          concat("task ", in_quotes(id), " ", state_in_words(status), ", and takes no signals")};
}

ControlEffect effect_of(Control::Action action, TaskStatus status, bool started,
                        bool cancel_requested) {
  using enum ControlEffect;
  const bool parked = status == TaskStatus::diverged || status == TaskStatus::crashed;
  switch (action) {
    case Control::Action::cancel:
      if (has_ended(status)) return nothing;
      if (!started) return end;
      return cancel_requested ? nothing : request_cancel;
    case Control::Action::terminate:
      return has_ended(status) ? nothing : end;
    case Control::Action::pause:
      if (parked || has_ended(status)) return refuse;
      return status == TaskStatus::paused ? nothing : pause;
    case Control::Action::resume:
      return status == TaskStatus::paused ? resume : nothing;
    case Control::Action::retry:
      if (parked) return unpark;
      return status == TaskStatus::failed ? requeue : refuse;
  }
  return refuse;
}

Error refusal(const Control& control, TaskStatus status) {
  return {Errc::invalid_state,
          concat("task ", in_quotes(control.id), " ", state_in_words(status), "; only ",
                 control.action == Control::Action::retry
                     ? "a failed, diverged or crashed task can be retried"
                     : "a pending or running task can be paused")};
}

std::string cancelled_result(Cancellation why) {
  constexpr const char* messages[] = {"the task was cancelled before it started",
                                      "the task was terminated",
                                      "the task's deadline passed before it started",
                                      "the task was cancelled by its parent before it started"};
  return Failure{.code = Errc::cancelled, .message = messages[static_cast<std::size_t>(why)]}
      .to_json();
}

std::string crashed_result(const Crash& crash, std::uint32_t crashes) {
  return Failure{.code = Errc::crashed,
                 .message = concat("the task crashed its process ", crashes,
                                   crashes == 1 ? " time: " : " times in a row: ", crash.cause),
                 .attempts = crashes}
      .to_json();
}

std::string unborn_result(const Error& error) {
  return Failure{.code = error.code(), .message = error.what()}.to_json();
}

}  // namespace perdure::detail
