#pragma once

#include <sys/types.h>

#include <span>

#include "runtime/memory/extent.hpp"

namespace perdure::detail {

/// Finds which doubted blocks any writable memory of the process leads to.
///
/// Other threads could move a pointer from a place not yet read to one already read. So a child
/// process does the reading, in a copy of this one's memory as it was at one moment.
class PointerSearch {
 public:
  /// Starts the child. The extents are escaped ones in address order, the caller holds
  /// `escape_mutex`, and its thread blocks all signals.
  explicit PointerSearch(std::span<Extent* const> extents) noexcept;
  ~PointerSearch();
  PointerSearch(const PointerSearch&) = delete;
  PointerSearch& operator=(const PointerSearch&) = delete;

  /// Returns how many bytes it read, or 0 if the system did not let it finish.
  std::uint64_t wait() noexcept;
  /// Whether it has finished, and nothing led to that block.
  [[nodiscard]] bool missed(const Slot& block) const noexcept;

 private:
  struct Target;
  class Marker;

  /// Memory that is shared with the child, and so is not searched. It has the next two.
  Range shared_;
  std::uint64_t* bytes_read_ = nullptr;
  /// Every live block of the extents, in address order.
  std::span<Target> targets_;
  pid_t child_ = -1;
};

}  // namespace perdure::detail
