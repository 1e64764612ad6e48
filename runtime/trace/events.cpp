#include "runtime/trace/events.hpp"

#include <perdure/allocation_span.hpp>
#include <perdure/facility.hpp>

#include "runtime/trace/clock.hpp"
#include "runtime/trace/recording.hpp"
#include "runtime/trace/registry.hpp"

namespace perdure {

PERDURE_TRACE_ENUM(AllocationProducer, arena, bump, buffer_first, fixed_buffer, debug, pool,
                   process, phase, limit, boundary, sys_memory, custom);
PERDURE_TRACE_ENUM(AllocationOperation, alloc, resize, remap, free, lifecycle);
PERDURE_TRACE_ENUM(LifecycleDisposition, none, invalidate, end);
PERDURE_TRACE_ENUM(LifecycleReason, none, reset, clear_and_free, clear_retaining_current,
                   clear_retaining_largest, clear_retaining_capacity,
                   clear_retaining_capacity_limit, deinit);

}  // namespace perdure

namespace perdure::detail {

PERDURE_TRACE_ENUM(SliceOutcome, yielded, finished, threw, stopped);

namespace {

using std::string_view;
using std::uint64_t;

// Names come last, so that every other field is at a fixed offset.

struct RunSliceEvent {
  TraceHex owner_cookie;
  uint64_t generation;
  uint64_t duration_ns;
  SliceOutcome outcome;
  bool failed;
  string_view name;
};
PERDURE_TRACE_STRUCT(RunSliceEvent, owner_cookie, generation, duration_ns, outcome, failed, name);

struct SnapshotEvent {
  TraceHex owner_cookie;
  uint64_t generation;
  uint64_t duration_ns;
  uint64_t bytes;
  uint64_t blocks_saved;
  uint64_t blocks_left_out;
  bool failed;
  string_view name;
};
PERDURE_TRACE_STRUCT(SnapshotEvent, owner_cookie, generation, duration_ns, bytes, blocks_saved,
                     blocks_left_out, failed, name);

struct ResumeEvent {
  TraceHex owner_cookie;
  uint64_t generation;
  uint64_t duration_ns;
  uint64_t bytes;
  bool failed;
  string_view name;
};
PERDURE_TRACE_STRUCT(ResumeEvent, owner_cookie, generation, duration_ns, bytes, failed, name);

struct EscapedBlockEvent {
  TraceHex owner_cookie;
  uint64_t generation;
  TraceHex address;
  uint64_t bytes;
  TraceHex site;
};
PERDURE_TRACE_STRUCT(EscapedBlockEvent, owner_cookie, generation, address, bytes, site);

struct SpanEvent {
  uint64_t operation_id;
  uint64_t parent_operation_id;
  uint64_t producer_id;
  AllocationProducer producer;
  uint64_t generation;
  TraceHex owner_cookie;
  AllocationOperation operation;
  LifecycleDisposition lifecycle_disposition;
  LifecycleReason lifecycle_reason;
  TraceHex address;
  bool succeeded;
  TraceHex old_address;
  uint64_t old_len;
  uint64_t len;
  uint64_t alignment;
  TraceHex return_address;
  uint64_t duration_ns;
};
PERDURE_TRACE_STRUCT(SpanEvent, operation_id, parent_operation_id, producer_id, producer,
                     generation, owner_cookie, operation, lifecycle_disposition, lifecycle_reason,
                     address, succeeded, old_address, old_len, len, alignment, return_address,
                     duration_ns);

// Constructed before the service's globals, one of which may be a recorder.

using CoroutineFacility =
    TraceFacility<RunSliceEvent, SnapshotEvent, ResumeEvent, EscapedBlockEvent>;
[[gnu::init_priority(200)]] const CoroutineFacility coroutine_facility =
    FacilityAccess::declare<CoroutineFacility>(ReservedIds::coroutine, "coroutine", "run_slice",
                                               "snapshot", "resume", "escaped_block");

using AllocationFacility = TraceFacility<SpanEvent>;
[[gnu::init_priority(200)]] const AllocationFacility allocation_facility =
    FacilityAccess::declare<AllocationFacility>(ReservedIds::allocation, allocation_facility_name,
                                                "span");

}  // namespace

// Run slices and allocation spans come by the million, so they are written in line, and read the
// clock once for both their time and their duration. Each is the first event of its facility.

[[gnu::flatten, gnu::noinline]] void record_run_slice(string_view name, Owner owner,
                                                      uint64_t start_cycles,
                                                      SliceOutcome outcome) noexcept {
  if (!coroutine_facility.enabled()) return;
  write_event(static_cast<std::uint16_t>(ReservedIds::coroutine), [&](uint64_t now) {
    return RunSliceEvent{{owner.cookie},
                         owner.generation,
                         ns_since(start_cycles, now),
                         outcome,
                         outcome == SliceOutcome::threw,
                         name};
  });
}

[[gnu::flatten, gnu::noinline]] void record_allocation_span(const AllocationEvent& event,
                                                            uint64_t start_cycles) noexcept {
  write_event(static_cast<std::uint16_t>(ReservedIds::allocation), [&](uint64_t now) {
    return SpanEvent{event.operation_id,
                     event.parent_operation_id,
                     event.producer_id,
                     event.producer,
                     event.generation,
                     {event.owner_cookie},
                     event.operation,
                     event.lifecycle_disposition,
                     event.lifecycle_reason,
                     {event.address},
                     event.succeeded,
                     {event.old_address},
                     event.old_len,
                     event.len,
                     event.alignment,
                     {event.return_address},
                     ns_since(start_cycles, now)};
  });
}

void record_snapshot(string_view name, Owner owner, uint64_t start_cycles,
                     const SnapshotTotals& totals, bool failed) noexcept {
  coroutine_facility.record(SnapshotEvent{{owner.cookie},
                                          owner.generation,
                                          ns_since(start_cycles),
                                          totals.bytes,
                                          totals.blocks_saved,
                                          totals.blocks_left_out,
                                          failed,
                                          name});
}

void record_resume(string_view name, Owner owner, uint64_t start_cycles, uint64_t bytes,
                   bool failed) noexcept {
  coroutine_facility.record(
      ResumeEvent{{owner.cookie}, owner.generation, ns_since(start_cycles), bytes, failed, name});
}

void record_escaped_block(Owner owner, uint64_t address, uint64_t bytes, uint64_t site) noexcept {
  coroutine_facility.record(
      EscapedBlockEvent{{owner.cookie}, owner.generation, {address}, bytes, {site}});
}

}  // namespace perdure::detail
