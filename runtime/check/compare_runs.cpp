// What `check_resumes` does in the calling process.

#include <perdure/resume_check.hpp>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ostream>

#include "runtime/check/run_leg.hpp"
#include "schema/base/text.hpp"

namespace perdure {

namespace detail {

namespace {

using Verdict = ResumeReport::Verdict;
using Events = std::vector<LegEvent>;

/// A new folder that only its owner can enter, and that is removed with its content.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::error_code error;
    const auto parent = std::filesystem::temp_directory_path(error);
    if (error) fail(Errc::io, "cannot use the folder for temporary files: ", error.message());
    // A coroutine may change its working directory.
    std::string name = absolute(parent) / "perdure-check-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) fail_errno("cannot make a folder in ", parent);
    path_ = name;
  }
  ~ScratchFolder() {
    std::error_code ignored;
    remove_all(path_, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

void send_off(const Courier& courier, const Leg& leg) {
  try {
    courier.save_snapshot(leg.courier_file());
  } catch (const Error& error) {
    if (error.code() != Errc::snapshot_refused) throw;
    fail(Errc::invalid_argument,
         "its functions run in other processes, so they must capture by value (", error.what(),
         ")");
  }
}

Events run_uninterrupted(Leg leg) {
  leg.is_uninterrupted = true;
  Events events = run_leg(leg, std::nullopt);
  if (events.back().kind != LegEvent::Kind::ended) {
    fail(Errc::invalid_argument, "the uninterrupted run failed (", events.back().text,
         "); if it needs what `main` does, do that in the option `set_up`");
  }
  return events;
}

ResumeReport run_moved(Leg leg, const Events& expected, std::chrono::milliseconds limit) {
  using Kind = LegEvent::Kind;
  ResumeReport report;
  const auto conclude = [&](Verdict verdict, const std::string& reason) {
    report.verdict = verdict;
    report.reason = reason;
    return report;
  };
  for (;; leg.earlier_yields = report.yields) {
    for (const LegEvent& event : run_leg(leg, limit)) {
      switch (event.kind) {
        case Kind::resumed:
          ++report.moves;
          break;
        case Kind::yielded:
        case Kind::ended:
          if (event != expected.at(report.yields)) {
            report.expected = expected.at(report.yields).text;
            report.actual = event.text;
            return conclude(Verdict::wrong, {});
          }
          if (event.kind == Kind::ended) return conclude(Verdict::right, {});
          ++report.yields;
          break;
        case Kind::saved:
          break;
        case Kind::refused:
          return conclude(Verdict::refused, event.text);
        default:
          // These are the fault handler's words for a trap.
          const bool is_trap = event.text.find("used a stale pointer") != std::string::npos;
          return conclude(is_trap ? Verdict::trapped : Verdict::crashed, event.text);
      }
    }
  }
}

/// A difference says nothing about resuming if the coroutine differs from itself.
void require_repeatable(const Events& first, const Events& second) {
  const auto [one, other] = std::ranges::mismatch(first, second);
  if (one == first.end()) return;
  fail(Errc::invalid_argument, "two uninterrupted runs differ after ", one - first.begin(),
       " yields: one ", one->text, ", and the other ", other->text,
       "; give the coroutine fixed seeds, times and files");
}

ResumeReport run_and_compare(const Courier& courier, OpenParcel open,
                             const ResumeCheckOptions& options) {
  using namespace std::chrono;
  if (is_leg_process()) fail(Errc::invalid_state, "it was called before `main`, or within a check");
  if (options.every == 0) fail(Errc::invalid_argument, "`every` must be at least 1");
  const ScratchFolder folder;
  const Leg leg{.open = open, .folder = folder.path()};
  send_off(courier, leg);

  const auto start = steady_clock::now();
  const Events expected = run_uninterrupted(leg);
  const auto taken = duration_cast<milliseconds>(steady_clock::now() - start);
  if (expected.size() <= options.every) {
    fail(Errc::invalid_argument,
         "the coroutine would never move, since the run ends before it goes on from yield ",
         options.every, " (it ", expected.back().text, ")");
  }

  ResumeReport report = run_moved(leg, expected, options.patience + 10 * taken);
  if (report.verdict == Verdict::wrong) require_repeatable(expected, run_uninterrupted(leg));
  return report;
}

/// The part of a long `text` around its first difference from `other`.
std::string near_difference(const std::string& text, const std::string& other) {
  constexpr std::size_t reach = 120;
  const auto same = static_cast<std::size_t>(std::ranges::mismatch(text, other).in1 - text.begin());
  const std::size_t from = same - std::min(same, reach);
  return concat(from > 0 ? "..." : "", text.substr(from, 2 * reach),
                from + 2 * reach < text.size() ? "..." : "");
}

}  // namespace

ResumeReport compare_runs(const Courier& courier, OpenParcel open,
                          const ResumeCheckOptions& options) {
  return explaining([&] { return run_and_compare(courier, open, options); },
                    "cannot check resumes");
}

}  // namespace detail

std::ostream& operator<<(std::ostream& out, ResumeReport::Verdict verdict) {
  constexpr std::array names{"right", "refused", "trapped", "crashed", "wrong"};
  return out << names.at(static_cast<std::size_t>(verdict));
}

std::ostream& operator<<(std::ostream& out, const ResumeReport& report) {
  out << report.verdict << " after " << report.yields << (report.yields == 1 ? " yield" : " yields")
      << " and " << report.moves << (report.moves == 1 ? " move" : " moves");
  if (!report.reason.empty()) out << ": " << report.reason;
  if (report.verdict == ResumeReport::Verdict::wrong) {
    out << ": the moved coroutine " << detail::near_difference(report.actual, report.expected)
        << ", and the uninterrupted one "
        << detail::near_difference(report.expected, report.actual);
  }
  return out;
}

}  // namespace perdure
