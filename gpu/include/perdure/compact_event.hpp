#pragma once

#include <cstdint>

/// Marks a function that runs on the host and, under nvcc, on the device too.
#ifdef __CUDACC__
#define PERDURE_HD __host__ __device__
#else
#define PERDURE_HD
#endif

namespace perdure {

/// The feature kernel's input. A `compact` file is an array of these, with no header.
struct CompactEvent {
  /// The largest entity id that an event can hold.
  static constexpr std::uint32_t max_entity = 0x7FFF'FFFF;

  std::uint64_t ts_ns = 0;
  /// The entity id in bits 0 to 30, and in bit 31 whether the event is an error.
  std::uint32_t entity_and_error = 0;
  std::uint32_t latency_us = 0;

  /// Keeps the low 31 bits of `entity`, so an id above `max_entity` becomes another entity's.
  PERDURE_HD static constexpr CompactEvent pack(std::uint64_t ts_ns, std::uint32_t entity,
                                                std::uint32_t latency_us, bool error) {
    return {ts_ns, (entity & max_entity) | (error ? max_entity + 1 : 0), latency_us};
  }

  [[nodiscard]] PERDURE_HD constexpr std::uint32_t entity() const {
    return entity_and_error & max_entity;
  }
  [[nodiscard]] PERDURE_HD constexpr bool is_error() const { return entity_and_error > max_entity; }

  friend bool operator==(const CompactEvent&, const CompactEvent&) = default;
};

/// What one entity did in one window. Each of the three sums stops at its type's maximum.
struct FeatureCell {
  std::uint32_t window_idx = 0;
  std::uint32_t entity_id = 0;
  std::uint32_t event_count = 0;
  std::uint32_t error_count = 0;
  std::uint64_t sum_latency_us = 0;

  friend bool operator==(const FeatureCell&, const FeatureCell&) = default;
};

static_assert(sizeof(CompactEvent) == 16 && alignof(CompactEvent) == 8);
static_assert(sizeof(FeatureCell) == 24 && alignof(FeatureCell) == 8);

}  // namespace perdure
