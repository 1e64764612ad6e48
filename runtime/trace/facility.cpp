#include <perdure/facility.hpp>

#include <utility>

#include "runtime/spans/consumers.hpp"
#include "runtime/trace/description.hpp"
#include "runtime/trace/recording.hpp"
#include "runtime/trace/registry.hpp"
#include "runtime/trace/thread_slots.hpp"
#include "schema/text.hpp"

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
}

[[gnu::noinline]] bool FacilityHandle::enabled() const noexcept {
  return active_recording != nullptr && facility_ != nullptr &&
         facility_->on.load(std::memory_order_acquire);
}

[[gnu::noinline]] void FacilityHandle::write(std::size_t event_index,
                                             const EventFields& fields) const noexcept {
  if (thread_slot == nullptr) [[unlikely]] {
    take_thread_slot();
  }
  ThreadSlot* slot = thread_slot;
  if (slot == nullptr) return;
  // In this order, a recording that ends either sees the flag or is not seen.
  const bool interrupts_another = slot->writing.exchange(true);
  if (Recording* recording = active_recording; recording != nullptr) {
    if (interrupts_another) [[unlikely]] {
      recording->count_lost_event();
    } else {
      recording->write(*slot, facility_->description.events[event_index].id, fields);
    }
  }
  slot->writing.store(interrupts_another, std::memory_order_release);
}

}  // namespace detail

void switch_trace_facility(std::string_view name, bool on) {
  const detail::UnobservedScope unobserved;
  detail::FacilityRegistry{}.switch_facility(name, on);
}

}  // namespace perdure
