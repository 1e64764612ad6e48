#pragma once

// A leg is the part of a run that one process executes. This is what that process is told, and
// what it tells the process that called `check_resumes`.

#include <perdure/resume_check.hpp>

#include <filesystem>
#include <iosfwd>
#include <string>
#include <vector>

namespace perdure::detail {

/// The environment variable that holds a `Leg`, and so turns the program into that leg's process.
inline constexpr const char* leg_variable = "PERDURE_RESUME_CHECK";

struct Leg {
  /// The executable is pinned, so a function has one address in all of its processes.
  OpenParcel open = nullptr;
  bool is_uninterrupted = false;
  /// The yields of the earlier legs. If there are none, this leg starts the coroutine.
  std::size_t earlier_yields = 0;
  std::filesystem::path folder;

  [[nodiscard]] std::filesystem::path courier_file() const { return folder / "courier.snap"; }
  [[nodiscard]] std::filesystem::path snapshot_file() const { return folder / "coroutine.snap"; }
  [[nodiscard]] std::filesystem::path events_file() const { return folder / "events"; }
  [[nodiscard]] std::filesystem::path output_file() const { return folder / "stdout"; }
  [[nodiscard]] std::filesystem::path errors_file() const { return folder / "stderr"; }
};

std::ostream& operator<<(std::ostream& out, const Leg& leg);
std::istream& operator>>(std::istream& in, Leg& leg);

struct LegEvent {
  enum class Kind : char {
    resumed = 'r',
    yielded = 'y',
    // Each of the rest is a leg's last.
    ended = 'e',  ///< The coroutine returned or threw, or reached `max_yields`.
    saved = 's',
    refused = 'n',
    failed = 'f',  ///< The check itself could not go on. The text is an `Error`'s.
    io_failed = 'i',
    died = 'd',  ///< The process ended with none of those. The caller adds this one.
  };

  Kind kind = Kind::died;
  std::string text;

  friend bool operator==(const LegEvent&, const LegEvent&) = default;
};

std::ostream& operator<<(std::ostream& out, const LegEvent& event);
std::istream& operator>>(std::istream& in, LegEvent& event);

/// Whether this process is a leg's.
bool is_leg_process();

}  // namespace perdure::detail
