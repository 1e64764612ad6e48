#include "replay/trace/trace.hpp"

#include <algorithm>
#include <map>
#include <string_view>

#include "replay/trace/ctf_salvage.hpp"
#include "replay/trace/event_cursor.hpp"
#include "replay/trace/metadata.hpp"

namespace perdure::detail {
namespace {

namespace fs = std::filesystem;

std::string facility_of(const replay::EventType& type) {
  const std::size_t colon = type.name.find(':');
  return colon == std::string::npos ? "" : type.name.substr(0, colon);
}

std::string tracefile_name(std::uint64_t number) {
  if (number == control_tracefile) return "control";
  return number == lost_tracefile ? "lost"
                                  : "thread" + std::to_string(number - first_thread_tracefile);
}

void add_tracefile(OpenTrace& open, TracefileIndex index, std::string name, replay::Losses losses) {
  replay::Tracefile tracefile{.name = std::move(name), .losses = losses};
  for (const PacketRun& run : index.runs) tracefile.bytes += run.content_bytes;
  open.trace.losses.events_discarded += losses.events_discarded;
  open.trace.losses.packets_missing += losses.packets_missing;
  open.trace.tracefiles.push_back(std::move(tracefile));
  open.tracefiles.push_back(std::move(index));
}

/// Needs the clock samples.
void set_times(OpenTrace& open) {
  for (std::size_t i = 0; i < open.tracefiles.size(); ++i) {
    const std::vector<PacketRun>& runs = open.tracefiles[i].runs;
    open.trace.tracefiles[i].begin_ns = open.clock.to_ns(runs.front().first.begin_cycles);
    open.trace.tracefiles[i].end_ns = open.clock.to_ns(runs.back().last.end_cycles);
  }
}

/// Adds the facility, after holding the metadata against the checksum in the event.
void add_facility(OpenTrace& open, const replay::Event& used,
                  std::span<const EventDescription> all) {
  const auto number = [&](const char* name) { return used[used.type().field(name)].as_uint(); };
  const std::uint64_t first_id = number("first_event_id");
  const auto first = std::ranges::lower_bound(all, first_id, {}, &EventDescription::id);
  const auto end = std::ranges::lower_bound(first, all.end(), first_id + number("event_count"), {},
                                            &EventDescription::id);
  replay::Facility& facility = open.trace.facilities.emplace_back();
  facility.name = used[used.type().field("name")].as_string();
  facility.checksum = number("checksum");
  for (auto event = first; event != end; ++event) {
    facility.event_types.push_back(open.layouts[event->id].type());
  }
  if (facility_checksum({first, end}) != facility.checksum) {
    fail(Errc::corrupt, "the description of the facility ", facility.name,
         " in the metadata does not have this checksum");
  }
}

void read_control_events(OpenTrace& open, const TraceDescription& description, DamageLog& damage) {
  if (open.tracefiles.empty() || open.tracefiles.front().number != control_tracefile) return;
  ClockMap sampled = open.clock;
  ReadState state;
  for (EventCursor cursor{open, 0, state, damage}; cursor.next();) {
    const replay::Event& event = cursor.event();
    try {
      if (event.type().name == "perdure:clock_sample") {
        sampled.add_sample(event.cycles(), event[event.type().field("unix_ns")].as_uint());
      } else if (event.type().name == "perdure:facility_used") {
        add_facility(open, event, description.events);
      }
    } catch (const Error& error) {
      damage.add(cursor.error_at_event(error.what()));
    }
  }
  open.clock = std::move(sampled);
}

std::unique_ptr<OpenTrace> open_own(const fs::path& directory, Metadata metadata,
                                    DamageLog& damage) {
  std::vector<PacketFile> files;
  for (fs::path& path : data_files_in(directory)) {
    files.push_back({std::move(path), metadata.trace.id, metadata.big_endian});
  }
  std::vector<TracefileIndex> tracefiles = index_tracefiles(std::move(files), damage);
  // Read again, since a running process may have added a facility for the packets just found.
  if (auto newer = read_metadata(directory / "metadata")) metadata = std::move(*newer);
  const TraceDescription& description = metadata.trace;

  auto open = std::make_unique<OpenTrace>(description.clock);
  open->trace.uuid = to_string(description.id);
  open->trace.producer = "perdure";
  open->trace.event_types.reserve(description.events.size());
  for (const EventDescription& event : description.events) {
    open->trace.event_types.push_back({event.name, 0, type_of_fields(event.fields)});
    open->layouts.resize(event.id);
    open->layouts.emplace_back(open->trace.event_types.back());
  }
  for (TracefileIndex& index : tracefiles) {
    const replay::Losses losses{index.events_discarded, index.packets_missing};
    std::string name = tracefile_name(index.number);
    add_tracefile(*open, std::move(index), std::move(name), losses);
  }

  read_control_events(*open, description, damage);
  if (!open->clock.has_samples()) {
    damage.add({Errc::corrupt,
                concat("cannot read the clock samples of the trace ", directory,
                       ": its control tracefile is missing or damaged, so its times are rough")});
  }
  return open;
}

std::unique_ptr<OpenTrace> open_converted(const fs::path& directory, DamageLog& damage,
                                          const replay::ProgressCallback& progress) {
  auto [description, packets] = convert_what_is_readable(directory, damage, progress);
  auto open = std::make_unique<OpenTrace>(NominalClock{.cycles_per_second = 1'000'000'000});
  open->is_converted = true;
  open->trace.uuid = description.uuid;
  open->trace.producer = description.producer;
  open->trace.event_types = std::move(description.event_types);

  std::map<std::string, std::vector<const replay::EventType*>> facilities;
  for (const replay::EventType& type : open->trace.event_types) {
    open->layouts.emplace_back(type);
    facilities[facility_of(type)].push_back(&type);
  }
  for (auto& [name, types] : facilities) {
    open->trace.facilities.push_back({name, std::nullopt, std::move(types)});
  }
  if (description.streams.empty()) return open;
  for (TracefileIndex& index :
       index_tracefiles({{directory, {}, false, max_converted_packet_bytes, packets}}, damage)) {
    const ConvertedStream& stream = description.streams.at(index.number);
    add_tracefile(*open, std::move(index), stream.name, stream.losses);
  }
  return open;
}

}  // namespace

std::unique_ptr<OpenTrace> open_trace(const fs::path& directory, DamageLog& damage,
                                      const replay::ProgressCallback& progress) {
  std::optional<Metadata> metadata = read_metadata(directory / "metadata");
  auto open = metadata ? open_own(directory, std::move(*metadata), damage)
                       : open_converted(directory, damage, progress);
  open->trace.directory = directory;
  set_times(*open);
  return open;
}

std::vector<fs::path> data_files_in(const fs::path& directory) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator{directory}) {
    const std::string name = entry.path().filename();
    if (!name.starts_with('.') && name != "metadata" && entry.is_regular_file()) {
      files.push_back(entry.path());
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace perdure::detail
