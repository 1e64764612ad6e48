#include "replay/trace/trace.hpp"

#include <algorithm>
#include <map>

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
  // The converter keeps the number of another producer's losses, and not their times.
  if (open.is_converted && losses.any()) index.whole_from_cycles = endless_gap;
  open.trace.tracefiles.push_back(std::move(tracefile));
  open.tracefiles.push_back(std::move(index));
}

/// Needs the clock samples.
void set_times(OpenTrace& open) {
  for (std::size_t i = 0; i < open.tracefiles.size(); ++i) {
    const std::vector<PacketRun>& runs = open.tracefiles[i].runs;
    open.trace.tracefiles[i].begin_ns = open.clock.to_ns(runs.front().first.begin_cycles);
    open.trace.tracefiles[i].end_ns = open.clock.to_ns(runs.back().last.end_cycles);

    const std::uint64_t gap_end = open.tracefiles[i].whole_from_cycles;
    const bool is_control = !open.is_converted && open.tracefiles[i].number == control_tracefile;
    if (gap_end == 0 || is_control) continue;
    open.trace.whole_from_ns = std::max(
        open.trace.whole_from_ns, gap_end == endless_gap ? gap_end : open.clock.to_ns(gap_end));
  }
}

/// Adds the facility, after holding the metadata against the checksum in the event.
void add_facility(OpenTrace& open, const replay::Event& used, std::span<const EventDescription> all,
                  std::size_t& types_left) {
  const auto number = [&](const char* name) { return used[used.type().field(name)].as_uint(); };
  const std::uint64_t first_id = number("first_event_id");
  const auto first = std::ranges::lower_bound(all, first_id, {}, &EventDescription::id);
  const auto end = std::ranges::lower_bound(first, all.end(), first_id + number("event_count"), {},
                                            &EventDescription::id);
  // Without this, each of many small events could have the whole metadata checksummed.
  const auto count = static_cast<std::size_t>(end - first);
  if (count > types_left) fail(Errc::corrupt, "an event type belongs to two facilities");
  types_left -= count;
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

/// A number of packets, by tracefile.
using PacketCounts = std::map<std::uint64_t, std::uint64_t>;

/// Returns the lengths of the tracefiles that the recorder has closed.
PacketCounts read_control_events(OpenTrace& open, const TraceDescription& description,
                                 DamageLog& damage) {
  PacketCounts closed;
  ClockMap sampled = open.clock;
  std::size_t types_left = description.events.size();
  const auto take = [&](const replay::Event& event) {
    const auto number = [&](const char* name) { return event[event.type().field(name)].as_uint(); };
    if (event.type().name == "perdure:clock_sample") {
      sampled.add_sample(event.cycles(), number("unix_ns"));
    } else if (event.type().name == "perdure:facility_used") {
      add_facility(open, event, description.events, types_left);
    } else if (event.type().name == "perdure:tracefile_end") {
      closed.emplace(number("tracefile"), number("packets"));
    }
  };
  for (std::size_t i = 0; i < open.tracefiles.size(); ++i) {
    if (open.tracefiles[i].number >= first_thread_tracefile) break;
    ReadState state;
    EventCursor cursor{open, i, state, damage};
    for (auto events = cursor.next_events(); !events.empty(); events = cursor.next_events()) {
      for (const replay::Event& event : events) {
        try {
          take(event);
        } catch (const Error& error) {
          damage.add(cursor.error_at_event(event, error.what()));
        }
      }
    }
  }
  open.clock = std::move(sampled);
  return closed;
}

/// Those of each closed tracefile that should follow the last one found.
PacketCounts missing_ends(const OpenTrace& open, PacketCounts closed) {
  for (const TracefileIndex& found : open.tracefiles) {
    if (const auto end = closed.find(found.number); end != closed.end())
      end->second -= std::min(end->second, found.runs.back().last.sequence + 1);
  }
  std::erase_if(closed, [](const auto& end) { return end.second == 0; });
  return closed;
}

void report_missing_end(OpenTrace& open, std::uint64_t number, std::uint64_t packets,
                        DamageLog& damage) {
  const std::string name = tracefile_name(number);
  const auto found = std::ranges::find(open.trace.tracefiles, name, &replay::Tracefile::name);
  const bool is_there = found != open.trace.tracefiles.end();
  if (is_there) found->losses.packets_missing += packets;
  open.trace.losses.packets_missing += packets;
  if (number != control_tracefile) open.trace.whole_from_ns = endless_gap;
  damage.add(
      {Errc::truncated, concat("cannot read all of the closed trace ", open.trace.directory, ": ",
                               is_there ? "the end of " : "", "its tracefile ", name,
                               " is missing (", packets, packets == 1 ? " packet)" : " packets)")});
}

std::unique_ptr<OpenTrace> open_own(const fs::path& directory, Metadata metadata, DamageLog& damage,
                                    bool is_known_closed = false) {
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
  open->trace.directory = directory;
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

  const PacketCounts missing = missing_ends(*open, read_control_events(*open, description, damage));
  // A recorder that closed the trace just now may have written them since the files were listed.
  if (!missing.empty() && !is_known_closed)
    return open_own(directory, std::move(metadata), damage, true);
  if (!open->clock.has_samples()) {
    damage.add({Errc::corrupt,
                concat("cannot read the clock samples of the trace ", directory,
                       ": its control tracefile is missing or damaged, so its times are rough")});
  }
  for (const auto& [number, packets] : missing) report_missing_end(*open, number, packets, damage);
  return open;
}

std::unique_ptr<OpenTrace> open_converted(const fs::path& directory, DamageLog& damage,
                                          const replay::ProgressCallback& progress) {
  auto [description, packets] = convert_what_is_readable(directory, damage, progress);
  auto open = std::make_unique<OpenTrace>(NominalClock{.cycles_per_second = 1'000'000'000});
  open->is_converted = true;
  open->trace.directory = directory;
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
