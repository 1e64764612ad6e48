#pragma once

// The events of the control tracefile, which make up the facility `perdure`.

#include <perdure/facility.hpp>

#include <cstdint>
#include <string_view>

#include "runtime/trace/description.hpp"

namespace perdure::detail::control_event {

struct ProcessStart {
  std::uint32_t format_version;
  std::uint32_t pid;
  TraceHex load_address;
  TraceHex load_end;
  std::string_view build_id;
  std::string_view executable;
};
PERDURE_TRACE_STRUCT(ProcessStart, format_version, pid, load_address, load_end, build_id,
                     executable);

struct FacilityUsed {
  std::uint32_t checksum;
  std::uint16_t first_event_id;
  std::uint16_t event_count;
  std::string_view name;
};
PERDURE_TRACE_STRUCT(FacilityUsed, checksum, first_event_id, event_count, name);

struct RealTime {
  std::uint64_t unix_ns;
};
PERDURE_TRACE_STRUCT(RealTime, unix_ns);

struct TraceEnd {
  std::uint64_t events_lost;
};
PERDURE_TRACE_STRUCT(TraceEnd, events_lost);

struct FacilitySwitched {
  bool on;
  std::string_view name;
};
PERDURE_TRACE_STRUCT(FacilitySwitched, on, name);

struct TracefileEnd {
  std::uint64_t tracefile;
  std::uint64_t packets;
};
PERDURE_TRACE_STRUCT(TracefileEnd, tracefile, packets);

template <class Event>
inline constexpr std::uint16_t id_of = index_among<Event, ProcessStart, FacilityUsed, RealTime,
                                                   TraceEnd, FacilitySwitched, TracefileEnd>();

inline Facility facility() {
  return describe_facility("perdure",
                           {{"process_start", describe_event<ProcessStart>},
                            {"facility_used", describe_event<FacilityUsed>},
                            {"clock_sample", describe_event<RealTime>},
                            {"trace_end", describe_event<TraceEnd>},
                            {"facility_switched", describe_event<FacilitySwitched>},
                            {"tracefile_end", describe_event<TracefileEnd>}},
                           static_cast<std::uint16_t>(ReservedIds::control));
}

}  // namespace perdure::detail::control_event
