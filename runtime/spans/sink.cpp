#include <perdure/allocation_span.hpp>

#include <pthread.h>

#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include "runtime/memory/observers.hpp"
#include "runtime/spans/sink.hpp"
#include "schema/base/assert.hpp"
#include "schema/base/text.hpp"

namespace perdure {
namespace detail {
namespace {

using Receiver = std::function<void(AllocationEvent)>;

/// Held from a sink's construction until its last delivery has ended.
constinit std::atomic<bool> sink_exists{false};
constinit std::atomic<const Receiver*> receiver{nullptr};

/// Deliveries in progress. Threads are spread over the counters, so that they share no cache line.
struct alignas(64) Deliveries {
  std::atomic<std::uint32_t> count{0};
};
constinit std::array<Deliveries, 64> deliveries;

Deliveries& deliveries_of_this_thread() {
  static constinit std::atomic<std::size_t> threads{0};
  static constinit thread_local Deliveries* mine = nullptr;
  if (mine == nullptr) mine = &deliveries[threads++ % deliveries.size()];
  return *mine;
}

/// The child of a `fork` lacks the other threads, whose deliveries would never end.
void forget_other_threads() {
  for (Deliveries& counter : deliveries) counter.count = 0;
}

}  // namespace

void deliver_to_sink(const AllocationEvent& event) noexcept {
  const UnobservedScope unobserved;
  Deliveries& mine = deliveries_of_this_thread();
  // Counting before the load means that a remover either sees this delivery or prevents it.
  ++mine.count;
  if (const Receiver* receive = receiver.load()) (*receive)(event);
  --mine.count;
}

}  // namespace detail

AllocationSink::AllocationSink(std::function<void(AllocationEvent)> receive)
    : receive_(std::move(receive)) {
  using namespace detail;
  if (!receive_) fail(Errc::invalid_argument, "cannot install an allocation sink: it is empty");
  if (sink_exists.exchange(true)) {
    fail(Errc::invalid_state,
         "cannot install an allocation sink: there is one already; destroy it first");
  }
  static std::once_flag fork_handler;
  std::call_once(fork_handler, pthread_atfork, nullptr, nullptr, forget_other_threads);
  receiver = &receive_;
  add_span_consumer(SpanConsumer::sink);
}

AllocationSink::~AllocationSink() {
  using namespace detail;
  // It would wait for itself.
  PERDURE_ASSERT(!memory_context.delivering,
                 "an allocation sink was destroyed in its own delivery");
  remove_span_consumer(SpanConsumer::sink);
  receiver = nullptr;
  for (const Deliveries& counter : deliveries) {
    while (counter.count != 0) std::this_thread::sleep_for(std::chrono::microseconds{50});
  }
  sink_exists = false;
}

}  // namespace perdure
