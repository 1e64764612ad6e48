#pragma once

#include <perdure/coroutine.hpp>
#include <perdure/detail/checked_coroutine.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <iosfwd>
#include <string>

namespace perdure {

struct ResumeCheckOptions {
  /// Runs first in each process of the check, since `main` does not. Do here what your `main` does
  /// before it starts or resumes the coroutine: set globals, register serializers.
  std::function<void()> set_up = nullptr;
  /// Moves at every so many yields. All of the yielded values are still compared.
  std::size_t every = 1;
  /// Ends both runs at this yield, for a coroutine that is long or endless. 0 is no limit.
  std::size_t max_yields = 0;
  /// Also compares what the coroutine writes to the standard output.
  bool compare_output = false;
  /// A process hangs once it has taken this long, plus ten times as long as the uninterrupted run.
  std::chrono::milliseconds patience = std::chrono::minutes{1};
  SnapshotOptions snapshot{};
  ResumeOptions resume{};
};

/// What `check_resumes` found. It prints as a sentence.
struct ResumeReport {
  enum class Verdict {
    right,    ///< Both runs yielded and returned, or threw, the same.
    refused,  ///< A snapshot or a resume was refused. Until then the runs were the same.
    trapped,  ///< A process used a stale pointer, and was ended.
    crashed,  ///< A process ended early in another way, or hung.
    wrong,    ///< The runs differ.
  };

  Verdict verdict = Verdict::wrong;
  /// At how many yields the runs were seen to agree.
  std::size_t yields = 0;
  /// How often the coroutine was resumed by a new process.
  std::size_t moves = 0;
  /// The refusal, or how the process ended and the last of what it wrote to the standard error.
  std::string reason;
  /// If it is wrong, what the uninterrupted run and the moved one did next, such as `yields 42`.
  std::string expected;
  std::string actual;

  /// Whether it is right.
  explicit operator bool() const noexcept { return verdict == Verdict::right; }
};

std::ostream& operator<<(std::ostream& out, ResumeReport::Verdict verdict);
std::ostream& operator<<(std::ostream& out, const ResumeReport& report);

namespace detail {

ResumeReport compare_runs(const Courier& courier, OpenParcel open,
                          const ResumeCheckOptions& options);

}  // namespace detail

/// Runs the `Coroutine` that `make()` returns twice, and compares what it yields, returns and
/// throws. One run is uninterrupted, and the other moves to a new process at every yield. At each
/// yield of both, `reply(coroutine, number)` may send it a value; the first yield is number 1.
///
/// Each process is this executable, newly executed, in which the constructors of globals run and
/// `main` does not. So neither run sees what the caller or the other run left in memory. `make`,
/// `reply` and `set_up` are copied into those processes, and must capture by value. Values are
/// compared as text, so a class needs an `operator<<`, unless it is a range, tuple, optional or
/// variant. Any thread may call this, but not before `main`.
///
/// Throws `Error` with `Errc::not_pinned` or `io`, or with `invalid_argument` if there is nothing
/// to compare: a function captures by reference, the uninterrupted run fails, two such runs differ,
/// or the coroutine ends before its first move.
template <class Make, class Reply>
requires(!std::is_same_v<Reply, ResumeCheckOptions>) [[nodiscard]] ResumeReport
    check_resumes(const Make& make, const Reply& reply, const ResumeCheckOptions& options = {}) {
  using Parcel = detail::Parcel<std::decay_t<Make>, std::decay_t<Reply>, ResumeCheckOptions>;
  const detail::Courier courier = detail::carry(Parcel{make, reply, options});
  return detail::compare_runs(courier, detail::CheckedCoroutineOf<Parcel>::open, options);
}

/// The same, for a coroutine that is sent nothing.
template <class Make>
[[nodiscard]] ResumeReport check_resumes(const Make& make, const ResumeCheckOptions& options = {}) {
  return check_resumes(make, detail::NoReply{}, options);
}

}  // namespace perdure
