#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <map>
#include <set>
#include <tuple>

#include "cli/common/human_time.hpp"
#include "cli/common/output.hpp"
#include "cli/common/progress.hpp"
#include "cli/trace/command.hpp"
#include "cli/trace/output.hpp"
#include "replay/analysis/survey.hpp"
#include "replay/text/text_layout.hpp"
#include "schema/base/printable.hpp"

namespace perdure::detail {
namespace {

/// One version of an event type, however many traces have it.
struct EventVersion {
  std::string name;
  std::string checksum;
  std::string fields;

  friend bool operator<(const EventVersion& a, const EventVersion& b) {
    return std::tie(a.name, a.checksum, a.fields) < std::tie(b.name, b.checksum, b.fields);
  }
};

struct VersionCount {
  const replay::EventType* example = nullptr;
  std::uint64_t events = 0;
};

struct TraceCensus {
  std::uint64_t events = 0;
  std::uint64_t first_ns = 0;
  std::uint64_t last_ns = 0;
  /// By trace, and then in the order of its tracefiles.
  std::vector<std::vector<std::uint64_t>> by_tracefile;
  std::map<EventVersion, VersionCount> by_version;
  std::vector<TracedProcess> processes;
  std::optional<Error> damage;
};

std::map<EventVersion, VersionCount> count_versions(const replay::TraceSet& traces,
                                                    std::span<const replay::EventType* const> types,
                                                    std::span<const std::uint64_t> by_type) {
  std::vector<std::string> checksums(by_type.size());
  for (const replay::Trace* trace : traces.traces()) {
    for (const auto& [name, checksum, event_types] : trace->facilities) {
      for (const replay::EventType* type : event_types) {
        if (checksum) checksums[type->index] = fmt::format("{:08x}", *checksum);
      }
    }
  }
  std::map<EventVersion, VersionCount> versions;
  for (const replay::EventType* type : std::set(types.begin(), types.end())) {
    VersionCount& count = versions[{type->name, checksums[type->index], type->fields.text()}];
    count = {type, count.events + by_type[type->index]};
  }
  return versions;
}

TraceCensus take_census(const replay::TraceSet& traces, const replay::ReadOptions& options) {
  TraceCensus census;
  for (const replay::Trace* trace : traces.traces()) {
    census.by_tracefile.emplace_back(trace->tracefiles.size());
  }
  std::vector<std::uint64_t> by_type(traces.event_types().size());
  replay::Reader reader{traces, options};
  while (const replay::Event* event = reader.next()) {
    if (census.events++ == 0) census.first_ns = event->unix_ns();
    census.last_ns = event->unix_ns();
    ++by_type[event->type().index];
    const replay::Trace& trace = event->trace();
    ++census.by_tracefile[trace.index][&event->tracefile() - trace.tracefiles.data()];
  }
  census.by_version =
      count_versions(traces, options.types ? *options.types : traces.event_types(), by_type);
  census.processes = find_processes(traces);
  census.damage = reader.damage();
  return census;
}

std::string census_line(std::string_view label, const std::string& content) {
  return fmt::format("{:<8} {}\n", label, printable(content));
}

std::string trace_text(const replay::Trace& trace, const TraceCensus& census) {
  std::string text = census_line(fmt::format("Trace {}", trace.index), trace.directory);
  text +=
      census_line("Producer", trace.producer + (trace.uuid.empty() ? "" : ", UUID ") + trace.uuid);
  if (const TracedProcess& process = census.processes[trace.index]; process.pid != 0) {
    text +=
        census_line("Process", fmt::format("{} {}, build id {}", process.pid, process.executable,
                                           process.build_id.empty() ? "none" : process.build_id));
    text += census_line("End", process.closed ? "closed" : "not closed: still running, or killed");
  }
  std::vector<Row> rows;
  rows.reserve(trace.tracefiles.size());
  for (const replay::Tracefile& file : trace.tracefiles) {
    rows.push_back({printable(file.name), grouped(census.by_tracefile[trace.index][rows.size()]),
                    grouped(file.bytes), grouped(file.losses.events_discarded),
                    grouped(file.losses.packets_missing), format_time(file.begin_ns, 3),
                    format_time(file.end_ns, 3)});
  }
  return text + lay_out({{"tracefile", Align::left},
                         {"events", Align::right},
                         {"bytes", Align::right},
                         {"lost events", Align::right},
                         {"lost packets", Align::right},
                         {"from", Align::left},
                         {"to", Align::left}},
                        std::move(rows));
}

std::string census_text(const replay::TraceSet& traces, const TraceCensus& census) {
  std::string text = census_line(
      "Events", grouped(census.events) + " in " + counted(traces.traces().size(), "trace"));
  if (census.events > 0) {
    text += census_line(
        "Time",
        fmt::format("{} to {} ({})", format_time(census.first_ns), format_time(census.last_ns),
                    rounded_time(static_cast<double>(census.last_ns - census.first_ns))));
  }
  if (traces.losses().any()) text += census_line("Warning", traces.losses().text());
  if (census.damage) text += census_line("Warning", "parts are damaged, and are not counted");
  for (const replay::Trace* trace : traces.traces()) text += '\n' + trace_text(*trace, census);

  std::vector<Row> rows;
  rows.reserve(census.by_version.size());
  for (const auto& [version, count] : census.by_version) {
    rows.push_back({printable(version.name), grouped(count.events), version.checksum,
                    printable(version.fields)});
  }
  return text + '\n' +
         lay_out({{"event", Align::left},
                  {"count", Align::right},
                  {"checksum", Align::left},
                  {"fields", Align::left}},
                 std::move(rows));
}

nlohmann::ordered_json losses_json(const replay::Losses& losses) {
  return {{"discarded_by_recorder", losses.events_discarded},
          {"packets_missing", losses.packets_missing}};
}

nlohmann::ordered_json trace_json(const replay::Trace& trace, const TraceCensus& census) {
  nlohmann::ordered_json json{
      {"directory", trace.directory.native()}, {"producer", trace.producer}, {"uuid", trace.uuid}};
  if (const TracedProcess& process = census.processes[trace.index]; process.pid != 0) {
    json["pid"] = process.pid;
    json["executable"] = process.executable;
    json["build_id"] = process.build_id;
    json["closed"] = process.closed;
  }
  auto& files = json["tracefiles"] = nlohmann::ordered_json::array();
  for (const replay::Tracefile& file : trace.tracefiles) {
    files.push_back({{"name", file.name},
                     {"event_count", census.by_tracefile[trace.index][files.size()]},
                     {"bytes", file.bytes},
                     {"begin_ns", file.begin_ns},
                     {"end_ns", file.end_ns},
                     {"losses", losses_json(file.losses)}});
  }
  return json;
}

std::string census_json(const replay::TraceSet& traces, const TraceCensus& census) {
  using Object = nlohmann::ordered_json;
  Object json{{"format_version", json_version},
              {"event_count", census.events},
              {"first_timestamp_ns", census.events > 0 ? Object(census.first_ns) : Object()},
              {"last_timestamp_ns", census.events > 0 ? Object(census.last_ns) : Object()},
              {"losses", losses_json(traces.losses())},
              {"damage", census.damage ? Object(census.damage->what()) : Object()},
              {"traces", Object::array()},
              {"event_types", Object::array()}};
  for (const replay::Trace* trace : traces.traces()) {
    json["traces"].push_back(trace_json(*trace, census));
  }
  for (const auto& [version, count] : census.by_version) {
    Object fields = Object::object();
    for (const replay::Type& field : count.example->fields.parts) fields[field.name] = field.text();
    json["event_types"].push_back(
        {{"event_name", version.name},
         {"checksum", version.checksum.empty() ? Object() : Object(version.checksum)},
         {"event_count", count.events},
         {"fields", fields}});
  }
  return ascii_json(json, 2) + '\n';
}

}  // namespace

void TraceInfoCommand::run() const {
  ProgressLine progress{"Reading"};
  const replay::TraceSet traces{selection.folder, progress.callback()};
  const TraceCensus census =
      take_census(traces, selection.read_options(traces, progress.callback()));
  print(json ? census_json(traces, census) : census_text(traces, census));
  if (census.damage) throw Error{*census.damage};
}

}  // namespace perdure::detail
