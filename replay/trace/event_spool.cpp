#include "replay/trace/event_spool.hpp"

#include "replay/trace/temporary.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

void EventSpool::spill() {
  const auto words = std::span{words_}.first(std::exchange(used_, 0));
  if (first_batches_.size() < batches_in_memory) {
    first_batches_.emplace_back(words.begin(), words.end());
  } else {
    if (!file_) file_ = temporary_file();
    write_temporary(*file_, std::as_bytes(words));
    words_in_file_.push_back(words.size());
  }
}

void EventSpool::drain(std::uint64_t origin_ns, std::span<const std::uint32_t> final_numbers,
                       const EventSource::BatchSink& sink) const {
  std::vector<CompactEvent> events(batch_words);
  std::uint64_t unix_ns = 0;
  const auto deliver = [&](std::span<const std::uint64_t> words) {
    CompactEvent* out = events.data();
    std::uint64_t now_ns = unix_ns;
    for (std::size_t i = 0; i < words.size(); ++i) {
      const std::uint64_t word = words[i];
      std::uint32_t entity = (word >> (2 + latency_bits)) % (1U << entity_bits);
      std::uint32_t latency_us = (word >> 2) % (1U << latency_bits);
      now_ns += word >> (64 - delay_bits);
      if ((word & whole_flag) != 0) [[unlikely]] {
        now_ns = words[++i];
        entity = words[++i] >> 32;
        latency_us = words[i];
      }
      *out++ = CompactEvent::pack(now_ns - origin_ns, final_numbers[entity], latency_us,
                                  (word & error_flag) != 0);
    }
    unix_ns = now_ns;
    if (!words.empty()) sink({events.data(), out});
  };
  for (const auto& batch : first_batches_) deliver(batch);

  if (file_) file_->seek(0);
  std::vector<std::uint64_t> batch;
  for (const std::size_t words : words_in_file_) {
    batch.resize(words);
    const auto room = std::as_writable_bytes(std::span{batch});
    if (file_->read(room).size() != room.size()) fail(Errc::io, "a temporary file has shrunk");
    deliver(batch);
  }
  deliver(std::span{words_}.first(used_));
}

}  // namespace perdure::detail
