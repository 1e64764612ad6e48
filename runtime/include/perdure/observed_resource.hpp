#pragma once

#include <perdure/allocation_span.hpp>

#include <cstddef>
#include <memory_resource>

namespace perdure {

/// Passes every request to another memory resource, inside an allocation span. It is as thread-safe
/// as that resource, which must outlive it.
class ObservedResource final : public std::pmr::memory_resource {
 public:
  ObservedResource(std::pmr::memory_resource& upstream, const AllocationSource& source) noexcept
      : upstream_(&upstream), source_(source) {}

  /// For a lifecycle span around the upstream's `release()`.
  [[nodiscard]] const AllocationSource& source() const noexcept { return source_; }

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override;
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override;

  std::pmr::memory_resource* upstream_;
  AllocationSource source_;
};

}  // namespace perdure
