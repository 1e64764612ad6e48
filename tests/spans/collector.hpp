#pragma once

#include <perdure/allocation_span.hpp>

#include <functional>
#include <mutex>
#include <utility>
#include <vector>

namespace perdure::test {

/// The events that `work` delivers and `wanted` accepts, in the order of delivery.
inline std::vector<AllocationEvent> events_of(
    const std::function<void()>& work, const std::function<bool(const AllocationEvent&)>& wanted) {
  std::mutex mutex;
  std::vector<AllocationEvent> events;
  {
    const AllocationSink sink{[&](AllocationEvent event) {
      const std::lock_guard lock{mutex};
      if (wanted(event)) events.push_back(event);
    }};
    work();
  }
  return events;
}

}  // namespace perdure::test
