#include "runtime/trace/events.hpp"

#include <perdure/allocation_span.hpp>

#include <array>

#include "runtime/trace/event_type.hpp"
#include "runtime/trace/facilities.hpp"
#include "runtime/trace/recording.hpp"

namespace perdure::detail {

template <>
inline constexpr std::array enum_labels<SliceOutcome>{"yielded", "finished", "threw", "stopped"};
template <>
inline constexpr std::array enum_labels<AllocationProducer>{
    "arena",   "bump",  "buffer_first", "fixed_buffer", "debug",      "pool",
    "process", "phase", "limit",        "boundary",     "sys_memory", "custom"};
template <>
inline constexpr std::array enum_labels<AllocationOperation>{"alloc", "resize", "remap", "free",
                                                             "lifecycle"};
template <>
inline constexpr std::array enum_labels<LifecycleDisposition>{"none", "invalidate", "end"};
template <>
inline constexpr std::array enum_labels<LifecycleReason>{"none",
                                                         "reset",
                                                         "clear_and_free",
                                                         "clear_retaining_current",
                                                         "clear_retaining_largest",
                                                         "clear_retaining_capacity",
                                                         "clear_retaining_capacity_limit",
                                                         "deinit"};

namespace {

using std::string_view;
using std::uint64_t;

// Names come last, so that every other field is at a fixed offset.

constexpr EventType<Hex, uint64_t, uint64_t, SliceOutcome, bool, string_view> run_slice{
    16, "run_slice", {"owner_cookie", "generation", "duration_ns", "outcome", "failed", "name"}};

constexpr EventType<Hex, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, bool, string_view>
    snapshot{17,
             "snapshot",
             {"owner_cookie", "generation", "duration_ns", "bytes", "blocks_saved",
              "blocks_left_out", "failed", "name"}};

constexpr EventType<Hex, uint64_t, uint64_t, uint64_t, bool, string_view> resume{
    18, "resume", {"owner_cookie", "generation", "duration_ns", "bytes", "failed", "name"}};

constexpr EventType<Hex, uint64_t, Hex, uint64_t, Hex> escaped_block{
    19, "escaped_block", {"owner_cookie", "generation", "address", "bytes", "site"}};

constexpr EventType<uint64_t, uint64_t, uint64_t, AllocationProducer, uint64_t, Hex,
                    AllocationOperation, LifecycleDisposition, LifecycleReason, Hex, bool, Hex,
                    uint64_t, uint64_t, uint64_t, Hex, uint64_t>
    allocation_span{32,
                    "span",
                    {"operation_id", "parent_operation_id", "producer_id", "producer", "generation",
                     "owner_cookie", "operation", "lifecycle_disposition", "lifecycle_reason",
                     "address", "succeeded", "old_address", "old_len", "len", "alignment",
                     "return_address", "duration_ns"}};

}  // namespace

Facility coroutine_facility() {
  return describe_facility("coroutine", run_slice, snapshot, resume, escaped_block);
}

Facility allocation_facility() { return describe_facility("allocation", allocation_span); }

void record_run_slice(string_view name, Owner owner, uint64_t start_cycles,
                      SliceOutcome outcome) noexcept {
  if (EventScope scope; scope) {
    scope.write(run_slice, {owner.cookie}, owner.generation, scope.ns_since(start_cycles), outcome,
                outcome == SliceOutcome::threw, name);
  }
}

void record_snapshot(string_view name, Owner owner, uint64_t start_cycles,
                     const SnapshotTotals& totals, bool failed) noexcept {
  if (EventScope scope; scope) {
    scope.write(snapshot, {owner.cookie}, owner.generation, scope.ns_since(start_cycles),
                totals.bytes, totals.blocks_saved, totals.blocks_left_out, failed, name);
  }
}

void record_resume(string_view name, Owner owner, uint64_t start_cycles, uint64_t bytes,
                   bool failed) noexcept {
  if (EventScope scope; scope) {
    scope.write(resume, {owner.cookie}, owner.generation, scope.ns_since(start_cycles), bytes,
                failed, name);
  }
}

void record_escaped_block(Owner owner, uint64_t address, uint64_t bytes, uint64_t site) noexcept {
  if (EventScope scope; scope) {
    scope.write(escaped_block, {owner.cookie}, owner.generation, {address}, bytes, {site});
  }
}

void record_allocation_span(const AllocationEvent& event, uint64_t start_cycles) noexcept {
  if (EventScope scope; scope) {
    scope.write(allocation_span, event.operation_id, event.parent_operation_id, event.producer_id,
                event.producer, event.generation, {event.owner_cookie}, event.operation,
                event.lifecycle_disposition, event.lifecycle_reason, {event.address},
                event.succeeded, {event.old_address}, event.old_len, event.len, event.alignment,
                {event.return_address}, scope.ns_since(start_cycles));
  }
}

}  // namespace perdure::detail
