#include <fmt/core.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <cstdio>

#include "cli/common/human_time.hpp"
#include "cli/common/output.hpp"
#include "cli/common/progress.hpp"
#include "cli/trace/command.hpp"
#include "cli/trace/output.hpp"
#include "schema/base/printable.hpp"

namespace perdure::detail {
namespace {

std::string event_json(const replay::Event& event) {
  nlohmann::ordered_json json;
  json["format_version"] = json_version;
  json["time"] = format_time(event.unix_ns());
  json["timestamp_ns"] = event.unix_ns();
  json["event_name"] = event.type().name;
  json["trace"] = event.trace().index;
  json["tracefile"] = event.tracefile().name;
  if (event.thread_id() != 0) json["thread_id"] = event.thread_id();
  if (const auto cpu = event.cpu()) json["cpu"] = *cpu;
  json["fields"] = field_json(event.fields());
  return ascii_json(json);
}

std::string event_line(const replay::Event& event) {
  return printable(fmt::format("{} {}/{} {} {}", format_time(event.unix_ns()), event.trace().index,
                               event.tracefile().name, event.type().name, event.fields().text()));
}

}  // namespace

void TracePrintCommand::run() const {
  ProgressLine progress{"Reading"};
  const replay::TraceSet traces{selection.folder, progress.callback()};
  replay::Reader reader{traces, selection.read_options(traces, progress.callback())};

  const bool on_terminal = isatty(STDOUT_FILENO) == 1;
  const std::size_t buffer_bytes = on_terminal ? 0 : 64 * 1024;
  std::string lines;
  while (const replay::Event* event = reader.next()) {
    lines.append(json ? event_json(*event) : event_line(*event)).push_back('\n');
    if (lines.size() > buffer_bytes) {
      if (on_terminal) progress.clear();
      print(lines);
      lines.clear();
    }
  }
  print(lines);
  if (traces.losses().any()) {
    std::fprintf(stderr, "perdure: warning: %s\n", traces.losses().text().c_str());
  }
  reader.check_damage();
}

}  // namespace perdure::detail
