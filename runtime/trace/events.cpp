#include "runtime/trace/events.hpp"

namespace perdure::detail {

void record_run_slice(std::string_view, Owner, std::uint64_t, SliceOutcome) noexcept {}
void record_snapshot(std::string_view, Owner, std::uint64_t, const SnapshotTotals&, bool) noexcept {
}
void record_resume(std::string_view, Owner, std::uint64_t, std::uint64_t, bool) noexcept {}
void record_escaped_block(Owner, std::uint64_t, std::uint64_t, std::uint64_t) noexcept {}
void record_allocation_span(const AllocationEvent&, std::uint64_t) noexcept {}

}  // namespace perdure::detail
