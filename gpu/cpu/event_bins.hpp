#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "gpu/cpu/packed_sums.hpp"
#include "gpu/cpu/spread.hpp"

namespace perdure::detail {

/// One event's sums, with the low bits of its slot in place of its count.
class BinnedEvent {
 public:
  /// How many slots it can tell apart.
  static constexpr std::uint32_t slot_range = 1 << 21;

  BinnedEvent() = default;
  BinnedEvent(std::uint32_t slot, PackedSums event)
      : word_(slot * one_slot + event.word - PackedSums::one_event) {}

  [[nodiscard]] std::size_t slot_in_range() const { return word_ / one_slot; }
  [[nodiscard]] PackedSums sums() const { return {word_ % one_slot + PackedSums::one_event}; }

 private:
  static constexpr std::uint64_t one_slot = 2 * PackedSums::one_error;
  static_assert(one_slot * (slot_range / 2) == std::uint64_t{1} << 63);

  std::uint64_t word_;
};

/// Holds scattered events back by band of slots, so that a band is fetched into the cache once for
/// tens of thousands of them. Each bin's newest events wait in a small stage that stays cached.
class EventBins {
 public:
  /// The memory that the bins for such a table take, or 0 if bins would not make it faster.
  static std::size_t bytes_for(std::size_t n_slots);

  explicit EventBins(std::size_t n_slots);

  /// Returns whether the event's bin is now full, in which case it must be taken before the next.
  [[nodiscard]] bool add(std::uint32_t slot, PackedSums event) {
    const auto band = slot / band_slots;
    auto end = stage_ends_[band];
    stages_[end++] = {slot, event};
    stage_ends_[band] = end;
    if (end % stage_events != 0) [[likely]]
      return false;
    return store_stage(band);
  }

  [[nodiscard]] std::uint32_t n_bands() const { return n_bands_; }
  [[nodiscard]] std::size_t slots_in(std::size_t band) const {
    return std::min<std::size_t>(band_slots, n_slots_ - band * band_slots);
  }

  /// Empties a bin. Its events are valid until the next `add`.
  std::span<const BinnedEvent> take(std::uint32_t band);

 private:
  static constexpr std::size_t stage_events = 64;
  /// With more, a bin would have too few events to repay fetching its band.
  static constexpr std::size_t max_bands = 160;

  /// Moves a full stage to its bin, and returns whether that is full too.
  [[gnu::noinline]] bool store_stage(std::uint32_t band);

  std::array<BinnedEvent, max_bands * stage_events> stages_;
  /// By band, an index into `stages_`.
  std::array<std::size_t, max_bands> stage_ends_;
  std::array<std::size_t, max_bands> bin_sizes_{};
  std::size_t n_slots_;
  std::uint32_t n_bands_;
  /// A whole number of stages.
  std::size_t bin_events_;
  std::shared_ptr<BinnedEvent[]> bins_;
};

}  // namespace perdure::detail
