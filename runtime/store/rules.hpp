#pragma once

// What every store decides and says in the same way.

#include <perdure/error.hpp>
#include <perdure/task_info.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "runtime/store/records.hpp"

namespace perdure::detail {

[[nodiscard]] Error unknown_id(std::string_view id);
/// `defined` is in order.
[[nodiscard]] Error unknown_name(std::string_view name, std::span<const std::string> defined);
/// The id belongs to a task called `existing_name`. If that is the same name, the input differs.
[[nodiscard]] Error conflicting(const Submission& submission, std::string_view existing_name);
/// For a child, whose id must be new.
[[nodiscard]] Error id_taken(std::string_view id);
[[nodiscard]] Error signal_too_late(std::string_view id, TaskStatus status);

/// What a `Control` does to a task.
enum class ControlEffect : std::uint8_t {
  nothing,
  refuse,          ///< The reply's error is `refusal`.
  end,             ///< It ends as cancelled.
  request_cancel,  ///< Sets `cancel_requested`, and lifts a pause.
  pause,
  resume,
  unpark,   ///< A diverged or crashed task becomes `running`, and can be claimed at once.
  requeue,  ///< A failed task becomes `pending`, with its last failed steps revived.
};

/// `started` is whether the task counts against its queue's concurrency.
[[nodiscard]] ControlEffect effect_of(Control::Action action, TaskStatus status, bool started,
                                      bool cancel_requested);
[[nodiscard]] Error refusal(const Control& control, TaskStatus status);

/// Why the store itself ends a task as cancelled.
enum class Cancellation : std::uint8_t { requested, terminated, deadline, parent };

// Each of these is the JSON of a `Failure`.
[[nodiscard]] std::string cancelled_result(Cancellation why);
[[nodiscard]] std::string crashed_result(const Crash& crash, std::uint32_t crashes);
/// The `child_failed` message for a child that was never made.
[[nodiscard]] std::string unborn_result(const Error& error);

}  // namespace perdure::detail
