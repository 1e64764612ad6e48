#pragma once

#include <optional>
#include <utility>

#include "runtime/arch/machine.hpp"
#include "schema/base/random_word.hpp"
#include "snapshot/arch/memory.hpp"
#include "snapshot/model/sanitizers.hpp"

namespace perdure::detail {

/// Whether this process has a mapping there. Any thread may ask.
bool is_mapped(Address address);

/// Zeroed, writable pages in the coroutine area.
class Mapping {
 public:
  /// Each use has its own run of addresses. Stacks pack densely, which keeps page tables small, and
  /// heap extents that outlive their coroutines merge into few kernel mappings.
  enum class Use { stack, heap };

  /// New pages, of which the second begins at a multiple of `alignment`. Returns nothing if the
  /// system has no memory or mapping to give.
  static std::optional<Mapping> anywhere(Use use, std::uint64_t bytes,
                                         std::uint64_t alignment = page_bytes);

  /// Throws `Errc::address_in_use`, or `Errc::limit_exceeded` if the system has none to give.
  static Mapping at(Range range);

  /// Takes over pages that `release` gave up.
  explicit Mapping(Range range) : range_(range) {}
  Mapping(Mapping&& other) noexcept : range_(other.release()) {}
  Mapping& operator=(Mapping&&) = delete;
  ~Mapping();

  [[nodiscard]] Range range() const { return range_; }
  Range release() { return std::exchange(range_, {}); }

 private:
  Range range_;
};

}  // namespace perdure::detail
