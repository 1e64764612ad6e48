#pragma once

#include <perdure/detail/port.hpp>

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "runtime/store/entry.hpp"
#include "runtime/task/environment.hpp"

namespace perdure::detail {

struct Outcome {
  EntryKind kind = EntryKind::step_succeeded;
  /// Lower for one that came earlier.
  std::uint64_t rank = 0;
  TimePoint at;
  std::string payload{};
};

/// A command that has a future, or is a step with no outcome yet.
struct Open {
  EntryKind kind = EntryKind::step;
  std::string name{};
  bool dropped = false;
  TimePoint issued_at{};
  /// Of a timer, or of a step's backoff: the wall clock at its end, and its length.
  TimePoint due{};
  Duration duration{};
  /// Of a signal or a child's result.
  ShapeCheck check = nullptr;

  // Of a step.
  StepCall* call = nullptr;
  RetryPolicy retry{};
  Duration timeout{};
  /// Those that have failed.
  std::uint32_t attempts = 0;
  bool borrows = false;
  /// It has lost a `wait_any`.
  bool raced = false;
  /// It gets no further attempt.
  bool abandoned = false;

  std::optional<Outcome> outcome{};

  // The rest belongs to this process, and is not saved.

  /// `due` on a clock that does not step.
  SteadyTime steady_due{};
  /// An earlier process may have started an attempt.
  bool in_doubt = false;
  /// No attempt starts until this many entries are written.
  std::uint64_t starts_after = 0;
  /// The first attempt's copy of `call`.
  std::unique_ptr<StepCall> first_copy{};
};

/// What the runtime knows of a task, all of which follows from the entries that it has consumed.
struct Progress {
  Sequence next_sequence = 1;
  /// The latest time that the task has had.
  TimePoint clock{};
  bool cancelled = false;
  /// The next run's input, or empty.
  std::string continuation{};
  std::map<std::string, bool, std::less<>> patches{};
  std::map<Sequence, Open> open{};
};

/// A `Progress`, and its place in the journal.
struct SavedProgress {
  Progress progress;
  std::uint64_t next_event = 0;
  std::uint64_t length = 0;
};

/// A checksummed `perdure.v1.TaskProgress`.
std::string save_progress(const Progress& progress, std::uint64_t next_event, std::uint64_t length);
/// Throws `Error` if it is damaged.
SavedProgress load_progress(std::string_view frame);

/// The wait after a step's attempt of that number.
Duration backoff(const RetryPolicy& retry, std::uint32_t attempt);

}  // namespace perdure::detail
