#pragma once

#include <perdure/compact_event.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "replay/source/event_source.hpp"
#include "schema/base/file.hpp"

namespace perdure::detail {

/// Keeps compact events until the entities and the grid are known, so that a trace is read once.
/// Beyond a megabyte or so they go to a temporary file.
class EventSpool {
 public:
  void add(const CompactEvent& event) {
    if (used_ + most_words_per_event > words_.size()) [[unlikely]] {
      spill();
    }
    const std::uint64_t delay_ns = event.ts_ns - std::exchange(last_ts_ns_, event.ts_ns);
    const std::uint32_t entity = event.entity();
    if ((delay_ns >> delay_bits | entity >> entity_bits | event.latency_us >> latency_bits) == 0)
        [[likely]] {
      const std::uint64_t small =
          (delay_ns << entity_bits | entity) << latency_bits | event.latency_us;
      words_[used_++] = small << 2 | (event.is_error() ? error_flag : 0);
    } else {
      words_[used_++] = whole_flag | (event.is_error() ? error_flag : 0);
      words_[used_++] = event.ts_ns;
      words_[used_++] = std::uint64_t{entity} << 32 | event.latency_us;
    }
  }

  /// Gives all the events in order, with times from `origin_ns` and entities from `final_numbers`.
  void drain(std::uint64_t origin_ns, std::span<const std::uint32_t> final_numbers,
             const EventSource::BatchSink& sink) const;

 private:
  // Most events of a large trace fit in one word, with their time as a delay after the one before.
  // Any other takes three: the flags, its time, and the rest.
  static constexpr int delay_bits = 24;
  static constexpr int entity_bits = 16;
  static constexpr int latency_bits = 22;
  static constexpr std::uint64_t whole_flag = 1;
  static constexpr std::uint64_t error_flag = 2;
  static constexpr std::size_t most_words_per_event = 3;

  static constexpr std::size_t batch_words = 64 * 1024;
  static constexpr std::size_t batches_in_memory = 2;

  [[gnu::noinline]] void spill();

  /// The oldest events are in these, the next in the file, and the newest in `words_`.
  std::vector<std::vector<std::uint64_t>> first_batches_;
  std::shared_ptr<const File> file_;
  std::vector<std::size_t> words_in_file_;
  std::vector<std::uint64_t> words_ = std::vector<std::uint64_t>(batch_words);
  std::size_t used_ = 0;
  std::uint64_t last_ts_ns_ = 0;
};

}  // namespace perdure::detail
