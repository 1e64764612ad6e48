#include <perdure/facility.hpp>

#include <utility>

#include "runtime/memory/observers.hpp"
#include "runtime/trace/description.hpp"
#include "runtime/trace/recording.hpp"
#include "runtime/trace/registry.hpp"
#include "schema/base/text.hpp"
#include "snapshot/program/effects/declared_variables.hpp"
#include "snapshot/program/elf/early_layout.hpp"

namespace perdure {
namespace detail {

[[gnu::noinline]] FacilityHandle::FacilityHandle(ReservedIds ids, std::string_view name,
                                                 std::initializer_list<EventDeclaration> events) {
  const UnobservedScope unobserved;
  const bool of_runtime = ids != ReservedIds::none;
  const auto declare = [&] {
    if (!of_runtime && (name == "perdure" || name == "coroutine" || name == "task" ||
                        name == allocation_facility_name)) {
      fail(Errc::invalid_argument, "the name `", name, "` is the runtime's; choose another");
    }
    Facility facility = describe_facility(name, events, static_cast<std::uint16_t>(ids));
    return &FacilityRegistry{}.declare(std::move(facility), of_runtime);
  };
  facility_ = explaining(declare, "cannot declare a trace facility");
  // A global one leads to the registry, which others change.
  if (early_layout().data.contains(address_of(this)))
    declared_variables().add(Range{address_of(this), address_of(this + 1)});
}

[[gnu::noinline]] bool FacilityHandle::enabled() const noexcept {
  return active_recording != nullptr && facility_ != nullptr &&
         facility_->on.load(std::memory_order_acquire);
}

[[gnu::flatten, gnu::noinline]] void FacilityHandle::write(std::size_t event_index,
                                                           EventFields fields) const noexcept {
  write_event(facility_->description.events[event_index].id, [&](std::uint64_t) { return fields; });
}

}  // namespace detail

void switch_trace_facility(std::string_view name, bool on) {
  const detail::UnobservedScope unobserved;
  detail::FacilityRegistry{}.switch_facility(name, on);
}

}  // namespace perdure
