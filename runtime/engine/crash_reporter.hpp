#pragma once

// Telling the store which task is bringing the process down.

#include <atomic>
#include <optional>
#include <utility>

#include "runtime/store/records.hpp"

namespace perdure::detail {

/// What wakes the committer's thread. A signal handler may notify it.
class EventFd {
 public:
  EventFd();
  ~EventFd();
  EventFd(const EventFd&) = delete;
  EventFd& operator=(const EventFd&) = delete;

  void notify() const noexcept;
  /// Until it is notified, `other` is readable unless it is -1, or the time is up. Returns whether
  /// `other` is readable.
  bool wait_for(Duration timeout, int other) const;

 private:
  int descriptor_;
};

class CrashScope;

/// Where a crashing thread leaves its task's name. It waits there, for a few seconds at most, until
/// the committer's thread has recorded it.
class CrashReporter {
 public:
  EventFd wakeup;

  /// For the committer's thread, which calls `done` after recording it.
  [[nodiscard]] std::optional<Crash> waiting() const;
  void done() { report_.store(nullptr); }

  /// Safe in a signal handler.
  void report(const CrashScope& scope) noexcept;

 private:
  std::atomic<const CrashScope*> report_ = nullptr;
};

/// For as long as it exists, a fault or an abort on this thread counts against one task. A signal
/// from another process counts against none.
class CrashScope {
 public:
  enum class Code : std::uint8_t { body, resumed_body, step };

  CrashScope(CrashReporter& to, Lease whose, Code running) noexcept
      : reporter(&to), lease(whose), code(running), outer_(std::exchange(present, this)) {}
  ~CrashScope() { present = outer_; }
  CrashScope(const CrashScope&) = delete;
  CrashScope& operator=(const CrashScope&) = delete;

  /// This thread's innermost.
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local CrashScope* present =
      nullptr;

  CrashReporter* reporter;
  Lease lease;
  Code code;
  int signal = 0;

 private:
  CrashScope* outer_;
};

/// Installs the process's handlers, once. They pass each signal on to the handler before them.
void watch_for_crashes();

}  // namespace perdure::detail
