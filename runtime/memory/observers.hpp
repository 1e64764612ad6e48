#pragma once

#include <perdure/allocation_span.hpp>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "runtime/memory/context.hpp"

namespace perdure::detail {

/// The bits of `span_consumers`.
enum class SpanConsumer : std::uint8_t { sink = 1, trace = 2 };

inline bool consumes_spans(SpanConsumer consumer) noexcept {
  return (span_consumers.load(std::memory_order_relaxed) & static_cast<unsigned>(consumer)) != 0;
}

inline void add_span_consumer(SpanConsumer consumer) noexcept {
  span_consumers |= static_cast<std::uint8_t>(consumer);
}

inline void remove_span_consumer(SpanConsumer consumer) noexcept {
  span_consumers &= static_cast<std::uint8_t>(~static_cast<unsigned>(consumer));
}

/// Hears of each block that outlives its coroutine. `site` is the instruction that allocated it.
using EscapeObserver = void (*)(Owner owner, std::uint64_t address, std::uint64_t bytes,
                                std::uint64_t site) noexcept;
inline constinit std::atomic<EscapeObserver> escape_observer{nullptr};

/// Hides an observer's work from the code that it interrupts: until the scope ends, `new` uses the
/// process heap and is not observed, and changes to `errno` are temporary.
class UnobservedScope {
 public:
  UnobservedScope() = default;
  ~UnobservedScope() {
    memory_context.delivering = was_delivering_;
    errno = errno_;
  }
  UnobservedScope(const UnobservedScope&) = delete;
  UnobservedScope& operator=(const UnobservedScope&) = delete;

 private:
  ProcessHeapScope process_heap_;
  bool was_delivering_ = std::exchange(memory_context.delivering, true);
  int errno_ = errno;
};

}  // namespace perdure::detail
