#include "replay/trace/event_spool.hpp"

#include "replay/trace/temporary.hpp"
#include "schema/text.hpp"

namespace perdure::detail {

void EventSpool::spill() {
  if (first_batches_.size() < batches_in_memory) {
    first_batches_.push_back(words_);
  } else {
    if (!file_) file_ = temporary_file();
    write_temporary(*file_, std::as_bytes(std::span{words_}));
    words_in_file_.push_back(words_.size());
  }
  words_.clear();
}

void EventSpool::unpack(std::span<const std::uint64_t> words, std::vector<CompactEvent>& events) {
  const auto low = [](std::uint64_t word, int bits) {
    return static_cast<std::uint32_t>(word & ((std::uint64_t{1} << bits) - 1));
  };
  events.resize(words.size());
  std::size_t count = 0;
  std::uint64_t ts_ns = last_ts_ns_;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == whole_flag) {
      ts_ns = words[++i];
      ++i;
      events[count++] = {ts_ns, low(words[i] >> 32, 32), low(words[i], 32)};
    } else {
      const std::uint64_t small = words[i] >> 2;
      ts_ns += small >> (entity_bits + latency_bits);
      events[count++] = CompactEvent::pack(ts_ns, low(small >> latency_bits, entity_bits),
                                           low(small, latency_bits), (words[i] & error_flag) != 0);
    }
  }
  last_ts_ns_ = ts_ns;
  events.resize(count);
}

void EventSpool::drain(const std::function<void(std::span<CompactEvent>)>& sink) {
  last_ts_ns_ = 0;
  std::vector<CompactEvent> events;
  const auto deliver = [&](std::span<const std::uint64_t> words) {
    unpack(words, events);
    if (!events.empty()) sink(events);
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
  deliver(words_);
}

}  // namespace perdure::detail
