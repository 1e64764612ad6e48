#include <perdure/allocation_span.hpp>

#include <atomic>
#include <chrono>
#include <utility>

#include "runtime/memory/context.hpp"
#include "runtime/memory/observers.hpp"
#include "runtime/spans/sink.hpp"
#include "runtime/trace/events.hpp"
#include "schema/base/text.hpp"

namespace perdure {
namespace {

using detail::memory_context;

/// Threads take ids this many at a time, so that they rarely touch the shared counter.
constexpr std::uint64_t ids_per_batch = 1024;

/// Ids count from the time of the process's first, in nanoseconds. A span that was open in a
/// snapshot keeps its id, which the process that resumes it must not give out again.
std::uint64_t take_id_batch() {
  static constinit std::atomic<std::uint64_t> next{0};
  if (std::uint64_t unset = 0; next.load(std::memory_order_relaxed) == unset) {
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    next.compare_exchange_strong(unset, (now.count() / ids_per_batch + 1) * ids_per_batch);
  }
  return next.fetch_add(ids_per_batch, std::memory_order_relaxed);
}

std::uint64_t new_operation_id() {
  static constinit thread_local std::uint64_t next = 0;
  if (next % ids_per_batch == 0) next = take_id_batch();
  return next++;
}

/// An operation that outlives its parent was unlinked with it, and must not bring it back.
void leave_operation(std::uint64_t id, std::uint64_t parent) {
  if (memory_context.enclosing_operation >= id) memory_context.enclosing_operation = parent;
}

}  // namespace

void AllocationSource::refuse(Owner owner) {
  detail::fail(Errc::invalid_argument, "cannot report allocations of generation ", owner.generation,
               " without an owner cookie; give a cookie that is not 0, or generation 0");
}

void AllocationSpan::enter() noexcept {
  if (memory_context.delivering) return open_.reset();
  const std::uint64_t id = new_operation_id();
  open_->event.operation_id = id;
  open_->event.parent_operation_id = std::exchange(memory_context.enclosing_operation, id);
  if (detail::consumes_spans(detail::SpanConsumer::trace))
    open_->start_cycles = detail::read_cycles();
}

void AllocationSpan::deliver(std::uintptr_t address, bool succeeded) noexcept {
  using namespace detail;
  if (!open_) return;
  AllocationEvent& event = open_->event;
  event.address = address;
  event.succeeded = succeeded;
  leave_operation(event.operation_id, event.parent_operation_id);
  if (consumes_spans(SpanConsumer::trace)) record_allocation_span(event, open_->start_cycles);
  if (consumes_spans(SpanConsumer::sink)) deliver_to_sink(event);
  open_.reset();
}

void SilentAllocationContext::enter() noexcept {
  if (memory_context.delivering) return;
  operation_id_ = new_operation_id();
  parent_operation_id_ = std::exchange(memory_context.enclosing_operation, operation_id_);
}

void SilentAllocationContext::leave() const noexcept {
  leave_operation(operation_id_, parent_operation_id_);
}

}  // namespace perdure
