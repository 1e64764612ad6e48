#include "replay/trace/trace.hpp"

#include <algorithm>
#include <string_view>

#include "replay/trace/damage.hpp"
#include "replay/trace/event_cursor.hpp"
#include "replay/trace/metadata.hpp"

namespace perdure::detail {
namespace {

namespace fs = std::filesystem;

/// An integer field of a control event, which a sound trace always has.
std::uint64_t control_field(const EventCursor& event, std::string_view name) {
  const EventLayout& layout = event.layout();
  const auto& fields = layout.description().fields;
  const auto found = std::ranges::find(fields, name, &FieldDescription::name);
  if (found == fields.end() || found->type.kind == FieldType::Kind::string) {
    event.refuse(concat("the metadata gives this event no integer `", name, '`'));
  }
  return layout.field(name).integer(event.fields());
}

/// Holds the metadata against the checksum that the control tracefile has of it.
void check_facility(const EventCursor& facility_used, std::span<const EventDescription> all) {
  const std::uint64_t first_id = control_field(facility_used, "first_event_id");
  const std::uint64_t end_id = first_id + control_field(facility_used, "event_count");
  const auto first = std::ranges::lower_bound(all, first_id, {}, &EventDescription::id);
  const auto end = std::ranges::lower_bound(first, all.end(), end_id, {}, &EventDescription::id);
  if (facility_checksum({first, end}) != control_field(facility_used, "checksum")) {
    facility_used.refuse("the facility's description in the metadata does not have this checksum");
  }
}

bool is_trace(const fs::path& directory) { return fs::is_regular_file(directory / "metadata"); }

std::vector<fs::path> find_traces(const fs::path& path) {
  if (is_trace(path)) return {path};
  std::vector<fs::path> found;
  for (fs::recursive_directory_iterator entry{path}, end; entry != end; ++entry) {
    if (entry->path().filename().native().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_directory() && is_trace(*entry)) {
      found.push_back(*entry);
      entry.disable_recursion_pending();
    }
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

Trace::Trace(const fs::path& directory)
    : directory_(directory),
      tracefiles_(index_tracefiles(directory, read_metadata(directory / "metadata").id)),
      // Read again, since a running process may have added a facility for the packets just found.
      description_(read_metadata(directory / "metadata")),
      clock_(CycleRate::per_second(description_.clock.cycles_per_second)) {
  for (const EventDescription& event : description_.events) {
    layouts_.resize(event.id + 1);
    layouts_.back().emplace(event);
  }
  if (!tracefiles_.empty() && tracefiles_.front().number == control_tracefile)
    read_control_events();
  if (!clock_.has_samples()) {
    fail(Errc::corrupt, "cannot read the trace ", directory,
         ": its control tracefile, with the clock samples, is missing");
  }
}

void Trace::read_control_events() {
  for (EventCursor event{*this, tracefiles_.front()}; event.next();) {
    const std::string& name = event.layout().description().name;
    if (name == "perdure:clock_sample") {
      clock_.add_sample(event.cycles(), control_field(event, "unix_ns"));
    } else if (name == "perdure:facility_used") {
      check_facility(event, description_.events);
    }
  }
}

Traces open_traces(const fs::path& path) {
  Traces traces;
  try {
    for (const fs::path& directory : find_traces(path)) {
      traces.push_back(std::make_unique<Trace>(directory));
    }
  } catch (const fs::filesystem_error& error) {
    fail(Errc::io, "cannot read traces in ", error.path1().empty() ? path : error.path1(), ": ",
         error.code().message());
  }
  if (traces.empty()) {
    fail(Errc::unrecognized, "cannot read traces in ", path,
         ": neither it nor a folder below it has a trace's `metadata` file");
  }

  const auto id = [](const auto& trace) { return trace->description().id; };
  std::ranges::sort(traces, {}, id);
  if (const auto twin = std::ranges::adjacent_find(traces, {}, id); twin != traces.end()) {
    fail(Errc::invalid_argument, "cannot read traces in ", path, ": ", twin[0]->directory(),
         " and ", twin[1]->directory(),
         " are the same trace, whose events would count twice; remove one");
  }
  return traces;
}

}  // namespace perdure::detail
