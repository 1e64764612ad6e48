#include "replay/source/event_file.hpp"

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <string>
#include <vector>

#include "gpu/common/host.hpp"
#include "gpu/cpu/prefetch.hpp"
#include "replay/source/record_file.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

/// A record of an `events48` file.
struct Event48 {
  std::uint64_t ts_ns;
  std::uint32_t entity_id;
  std::uint32_t route_id;
  std::uint64_t span_id;
  std::uint64_t parent_span_id;
  std::uint32_t latency_us;
  std::uint16_t status_code;
  std::uint16_t error_code;
  std::uint16_t event_kind;
  std::uint16_t flags;
};
static_assert(sizeof(Event48) == 48);

std::uint32_t entity_of(const CompactEvent& event) { return event.entity(); }
std::uint32_t entity_of(const Event48& event) { return event.entity_id; }

template <class Record>
EventExtent widened(EventExtent extent, std::span<const Record> records) {
  for (const auto& record : records) {
    prefetch_after(record);
    extent.last_ts_ns = std::max(extent.last_ts_ns, record.ts_ns);
    // No grid can hold a wider id.
    if (entity_of(record) <= CompactEvent::max_entity) {
      extent.n_entities = std::max(extent.n_entities, entity_of(record) + 1);
    }
  }
  return extent;
}

template <class Record>
class EventFile : public EventSource {
 public:
  explicit EventFile(const std::filesystem::path& path) : file_(path, sizeof(Record)) {}

  EventExtent extent() final {
    if (!file_.n_records()) {
      fail(Errc::invalid_argument, "cannot fit a grid to ", file_.path(),
           ", which can be read only once; give --entities, --windows and --window-ns");
    }
    constexpr std::size_t chunk_records = 128 << 10;
    std::vector<EventExtent> by_thread(thread_limit(0));
    read_records([&](std::span<const Record> records) {
      for_each_chunk(records.size(), chunk_records, by_thread.size(),
                     [&](unsigned thread, std::size_t begin, std::size_t end) {
                       by_thread[thread] =
                           widened(by_thread[thread], records.subspan(begin, end - begin));
                     });
    });
    return {.n_entities = std::ranges::max(by_thread, {}, &EventExtent::n_entities).n_entities,
            .last_ts_ns = std::ranges::max(by_thread, {}, &EventExtent::last_ts_ns).last_ts_ns};
  }

  [[nodiscard]] std::uint64_t expected_events() const final {
    return file_.n_records().value_or(0);
  }

 protected:
  [[nodiscard]] const std::filesystem::path& path() const { return file_.path(); }

  void read_records(const std::function<void(std::span<const Record>)>& sink) {
    file_.read([&](std::span<const std::byte> bytes) {
      sink({reinterpret_cast<const Record*>(bytes.data()), bytes.size() / sizeof(Record)});
    });
  }

 private:
  RecordFile file_;
};

class CompactFile final : public EventFile<CompactEvent> {
 public:
  using EventFile::EventFile;

  void read(const BatchSink& sink) override { read_records(sink); }

  [[nodiscard]] SourceSummary summary() const override {
    return {.event_kind = "compact events", .entity_names = {}, .losses = {}};
  }
};

class Events48File final : public EventFile<Event48> {
 public:
  using EventFile::EventFile;

  void set_grid(const Grid& grid) override { grid_ = grid; }

  void read(const BatchSink& sink) override {
    std::vector<CompactEvent> packed;
    read_records([&](std::span<const Event48> records) {
      packed.resize(records.size());
      std::ranges::transform(records, packed.begin(),
                             [this](const Event48& record) { return pack(record); });
      sink(packed);
    });
  }

  [[nodiscard]] SourceSummary summary() const override {
    return {.event_kind = "events of 48 bytes",
            .entity_names = {},
            .losses = {{.key = "entity_id_over_31_bits",
                        .meaning = "events had an entity id that does not fit in 31 bits; they "
                                   "are among the dropped",
                        .count = n_wide_ids_}}};
  }

 private:
  CompactEvent pack(const Event48& record) {
    const auto event = CompactEvent::pack(record.ts_ns, record.entity_id, record.latency_us,
                                          record.error_code != 0);
    if (event.entity() != record.entity_id) {
      ++n_wide_ids_;
      if (event.entity() < grid_.n_entities &&
          event.ts_ns / grid_.window_size_ns < grid_.n_windows) {
        fail(Errc::invalid_argument, "cannot pack event ", n_packed_, " of ", path(),
             ": its entity id ", record.entity_id,
             " does not fit in 31 bits, and would be counted as entity ", event.entity(),
             "; number the entities from 0");
      }
    }
    ++n_packed_;
    return event;
  }

  Grid grid_;
  std::uint64_t n_packed_ = 0;
  std::uint64_t n_wide_ids_ = 0;
};

}  // namespace

std::optional<EventFormat> format_named_by(const std::filesystem::path& path) {
  auto name = path.filename().string();
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
  name = ' ' + name + ' ';
  const bool compact = name.find(" compact ") != std::string::npos;
  const bool events48 = name.find(" events48 ") != std::string::npos;
  if (compact == events48) return std::nullopt;
  return compact ? EventFormat::compact : EventFormat::events48;
}

std::unique_ptr<EventSource> open_event_file(const std::filesystem::path& path,
                                             EventFormat format) {
  if (format == EventFormat::compact) return std::make_unique<CompactFile>(path);
  return std::make_unique<Events48File>(path);
}

}  // namespace perdure::detail
