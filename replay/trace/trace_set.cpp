#include <fnmatch.h>
#include <perdure/trace_reader.hpp>

#include <algorithm>
#include <set>

#include "replay/text/text_layout.hpp"
#include "replay/trace/trace.hpp"

namespace perdure::detail {
namespace {

namespace fs = std::filesystem;

bool is_trace(const fs::path& directory) { return fs::is_regular_file(directory / "metadata"); }

void open_all(OpenTraces& open, const replay::ProgressCallback& progress) {
  for (const fs::path& directory : find_traces(open.folder)) {
    try {
      open.all.push_back(open_trace(directory, open.damage, progress));
    } catch (const Error& error) {
      if (is_trace(directory)) open.damage.add(error);  // Or else a disk cap has just removed it.
    } catch (const fs::filesystem_error& error) {
      if (is_trace(directory)) open.damage.add({Errc::io, error.what()});
    }
  }
  if (!open.all.empty()) return;
  if (const std::optional<Error> error = open.damage.error()) throw Error{*error};
  fail(Errc::unrecognized, "cannot read traces in ", open.folder,
       ": neither it nor a folder below it has a trace's `metadata` file");
}

/// LTTng gives all the chunks of a rotated trace one UUID, so their times tell them apart.
auto identity_of(const std::unique_ptr<OpenTrace>& open) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> times;
  if (open->is_converted) {
    for (const replay::Tracefile& file : open->trace.tracefiles) {
      times.emplace_back(file.begin_ns, file.end_ns);
    }
  }
  return std::pair{open->trace.uuid, times};
}

std::uint64_t start_of(const std::unique_ptr<OpenTrace>& open) {
  const std::vector<replay::Tracefile>& files = open->trace.tracefiles;
  const auto first = std::ranges::min_element(files, {}, &replay::Tracefile::begin_ns);
  return first == files.end() ? 0 : first->begin_ns;
}

void order_traces(OpenTraces& open) {
  std::ranges::stable_sort(open.all, {}, identity_of);
  const auto twin = std::ranges::adjacent_find(open.all, [](const auto& a, const auto& b) {
    return !a->trace.uuid.empty() && identity_of(a) == identity_of(b);
  });
  if (twin != open.all.end()) {
    fail(Errc::invalid_argument, "cannot read traces in ", open.folder, ": ",
         twin[0]->trace.directory, " and ", twin[1]->trace.directory,
         " are the same trace, whose events would count twice; remove one");
  }
  std::ranges::stable_sort(open.all, {}, start_of);
}

}  // namespace

std::vector<fs::path> find_traces(const fs::path& folder) {
  if (is_trace(folder)) return {folder};
  std::vector<fs::path> found;
  for (fs::recursive_directory_iterator entry{folder}, end; entry != end; ++entry) {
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

}  // namespace perdure::detail

namespace perdure::replay {

std::string Losses::text() const {
  const std::string events =
      detail::counted(events_discarded, "event was", "events were") + " lost while recording";
  const std::string packets =
      detail::counted(packets_missing, "packet of events is", "packets of events are") +
      " missing from the trace's files";
  if (packets_missing == 0) return any() ? events : "";
  return events_discarded == 0 ? packets : events + ", and " + packets;
}

TraceSet::TraceSet(const std::filesystem::path& folder, const ProgressCallback& progress) {
  auto open = std::make_unique<detail::OpenTraces>();
  open->folder = folder;
  try {
    detail::open_all(*open, progress);
  } catch (const std::filesystem::filesystem_error& error) {
    detail::fail(Errc::io, "cannot read traces in ", error.path1().empty() ? folder : error.path1(),
                 ": ", error.code().message());
  }
  detail::order_traces(*open);
  for (const auto& each : open->all) {
    each->trace.index = open->traces.size();
    open->traces.push_back(&each->trace);
    for (EventType& type : each->trace.event_types) {
      type.index = open->event_types.size();
      open->event_types.push_back(&type);
    }
  }
  open_ = std::move(open);
}

TraceSet::TraceSet(TraceSet&&) noexcept = default;
TraceSet& TraceSet::operator=(TraceSet&&) noexcept = default;
TraceSet::~TraceSet() = default;

std::span<const Trace* const> TraceSet::traces() const { return open_->traces; }

std::span<const EventType* const> TraceSet::event_types() const { return open_->event_types; }

std::vector<const EventType*> TraceSet::event_types(std::string_view pattern) const {
  const std::string terminated{pattern};
  std::vector<const EventType*> matches;
  std::set<std::string_view> names;
  for (const EventType* type : event_types()) {
    names.insert(type->name);
    if (type->name == pattern || fnmatch(terminated.c_str(), type->name.c_str(), 0) == 0) {
      matches.push_back(type);
    }
  }
  if (!matches.empty()) return matches;
  std::string list;
  for (const std::string_view name : names) list.append(list.empty() ? "" : ", ").append(name);
  if (list.empty()) list = "none";
  if (const std::optional<Error> damage = open_->damage.error()) {
    list.append("; and ").append(damage->what());
  }
  detail::fail(Errc::invalid_argument, "no trace in ", open_->folder, " has the event type `",
               pattern, "`; they have: ", list);
}

Losses TraceSet::losses() const {
  Losses sum;
  for (const Trace* trace : traces()) {
    sum.events_discarded += trace->losses.events_discarded;
    sum.packets_missing += trace->losses.packets_missing;
  }
  return sum;
}

std::uint64_t TraceSet::begin_ns() const {
  std::uint64_t earliest = end_ns();
  for (const Trace* trace : traces()) {
    for (const Tracefile& file : trace->tracefiles) earliest = std::min(earliest, file.begin_ns);
  }
  return earliest;
}

std::uint64_t TraceSet::end_ns() const {
  std::uint64_t latest = 0;
  for (const Trace* trace : traces()) {
    for (const Tracefile& file : trace->tracefiles) latest = std::max(latest, file.end_ns);
  }
  return latest;
}

}  // namespace perdure::replay
