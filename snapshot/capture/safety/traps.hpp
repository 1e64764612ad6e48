#pragma once

#include <string_view>
#include <vector>

#include "snapshot/capture/safety/conditions.hpp"

namespace perdure::detail {

/// Runs at start-up by itself. Code that allocates as early must call it first.
void block_the_break();

/// Keeps the pages that a resumed coroutine's stale pointers lead to inaccessible, so that using
/// one faults and cannot read or damage whatever this process would have put there. Coroutines
/// share pages, and the last to end releases them.
class Traps {
 public:
  Traps() = default;
  ~Traps();
  Traps(const Traps&) = delete;
  Traps& operator=(const Traps&) = delete;

  /// Throws `Errc::resume_refused` if a page is taken, unless only a leftover points into it.
  void reserve(const ResumeConditions& conditions);

  /// Why an access to `address` faulted, or nothing if it is near no trap. Async-signal-safe.
  [[nodiscard]] std::string_view explain(Address address) const noexcept;

 private:
  std::vector<TrapPage> pages_;
};

/// Without it, a new process has its memory where this one does, and so no room for traps.
bool has_address_randomization();

/// Whether some coroutine of this process has a trap at `address`.
bool is_trapped(Address address);

}  // namespace perdure::detail
