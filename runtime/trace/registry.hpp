#pragma once

// The facilities that this process has declared. They keep their event type ids in all its traces.

#include <atomic>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "schema/trace_types.hpp"

namespace perdure::detail {

inline constexpr std::string_view allocation_facility_name = "allocation";

/// Never destroyed, so that a static's destructor can record events.
struct DeclaredFacility {
  DeclaredFacility(Facility facility, bool starts_on)
      : description(std::move(facility)), on(starts_on) {}

  const Facility description;
  std::atomic<bool> on;
};

/// While it is held, no facility is declared or switched, and `active_recording` does not change.
class FacilityRegistry {
 public:
  FacilityRegistry();

  /// Gives the facility its ids, unless `has_ids`. One that is declared already is found instead.
  const DeclaredFacility& declare(Facility facility, bool has_ids);

  /// Returns whether the facility was on. Throws `Errc::invalid_argument` for an unknown name.
  bool switch_facility(std::string_view name, bool on);

  [[nodiscard]] std::vector<const Facility*> switched_on() const;

  /// Has allocation spans delivered to the trace exactly when it takes them.
  void route_allocation_spans() const;

 private:
  std::unique_lock<std::mutex> lock_;
};

}  // namespace perdure::detail
