// Writes the JSON object form of Chrome's Trace Event Format. A group of tracks is one of its
// processes, and a lane one of its threads.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "cli/common/human_time.hpp"
#include "cli/common/output.hpp"
#include "cli/common/progress.hpp"
#include "cli/trace/output.hpp"
#include "cli/trace/tools.hpp"
#include "replay/analysis/tracks.hpp"
#include "replay/text/buffered_text.hpp"
#include "replay/trace/output_guard.hpp"
#include "schema/base/printable.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

std::string viewer_text(std::string_view text) { return ascii_json(TraceJson(printable(text))); }

std::string microseconds(std::uint64_t ns) { return fmt::format("{}.{:03}", ns / 1000, ns % 1000); }

/// Viewers colour slices by name, so a failure stands out.
std::string slice_name(const Activity& activity) {
  std::string name{activity.type};
  if (activity.is_step()) {
    name = activity.name;
    if (activity.is_unfinished()) name += " (unfinished)";
    if (activity.end_lost) name += " (end lost)";
  } else if (activity.type == "coroutine:run_slice") {
    name = "run";
  } else if (activity.type.starts_with("task:") || activity.type.starts_with("coroutine:")) {
    name.erase(0, name.find(':') + 1);
    if (activity.type == "task:signal") name += fmt::format(" {}", activity.name);
  }
  return activity.failed ? name + " (failed)" : name;
}

TraceJson slice_arguments(const Activity& activity) {
  if (activity.event == nullptr) {
    return {{"generation", activity.owner.generation}, {"attempt", activity.attempt}};
  }
  auto arguments = TraceJson::object();
  for (const replay::Value& field : activity.event->fields().parts()) {
    // Cookies and addresses do not fit JavaScript's numbers.
    arguments[field.type().name] =
        field.type().is_hex ? TraceJson(field.text()) : field_json(field);
  }
  return arguments;
}

class ChromeTrace : public ActivitySink, Tracks::Listener {
 public:
  /// Times count from `origin_ns`, since a Unix time in microseconds would lose its fraction.
  ChromeTrace(const Survey& survey, std::uint64_t origin_ns, const TextSink& write)
      : survey_(survey), origin_ns_(origin_ns), out_(write), tracks_(survey, *this) {
    out_.print(R"({{"traceEvents":[)");
  }

  void add(const Activity& activity) override {
    const Lane lane = tracks_.place(activity);
    const std::uint64_t start_ns = since_origin(activity.start_ns());
    begin_event(activity.duration_ns ? 'X' : 'i', slice_name(activity), lane);
    if (activity.duration_ns) {
      out_.print(R"("dur":{},)", microseconds(since_origin(activity.end_ns) - start_ns));
    } else {
      out_.print(R"("s":"t",)");
    }
    out_.print(R"("ts":{},"cat":{},"args":{}}})", microseconds(start_ns),
               viewer_text(activity.type), ascii_json(slice_arguments(activity)));
  }

  void end_trace(const replay::Trace& trace) override {
    const TracedProcess& process = survey_.processes[trace.index];
    if (process.pid != 0 && !process.closed)
      mark(end_of(trace), concat("process ", process.pid, " was killed, or is still running"));
  }

  /// An instant that belongs to no track.
  void mark(std::uint64_t unix_ns, std::string_view text) {
    begin_event('i', text, {});
    out_.print(R"("s":"g","ts":{},"cat":"perdure"}})", microseconds(since_origin(unix_ns)));
  }

  void finish(const TraceJson& other_data) {
    // Perfetto may refuse even a newline after the end.
    out_.print("\n],\"otherData\":{}}}", ascii_json(other_data));
    out_.flush();
  }

 private:
  void add_group(std::uint32_t id, const std::string& name) override {
    begin_event('M', "process_name", {id, id});
    out_.print(R"("args":{{"name":{}}}}})", viewer_text(name));
  }

  void add_lane(Lane lane, const std::string& name, std::uint32_t order) override {
    begin_event('M', "thread_name", lane);
    out_.print(R"("args":{{"name":{}}}}})", viewer_text(name));
    begin_event('M', "thread_sort_index", lane);
    out_.print(R"("args":{{"sort_index":{}}}}})", order);
  }

  void begin_event(char phase, std::string_view name, Lane lane) {
    out_.print("{}\n{{\"ph\":\"{}\",\"name\":{},\"pid\":{},\"tid\":{},",
               std::exchange(separator_, ","), phase, viewer_text(name), lane.group_id, lane.id);
  }

  [[nodiscard]] std::uint64_t since_origin(std::uint64_t unix_ns) const {
    return unix_ns - std::min(unix_ns, origin_ns_);
  }

  const Survey& survey_;
  std::uint64_t origin_ns_;
  BufferedText out_;
  Tracks tracks_;
  std::string_view separator_;
};

/// All but the recorder's bookkeeping, and the allocation spans, which would bury the rest.
std::vector<const replay::EventType*> exported_by_default(const replay::TraceSet& traces) {
  std::vector<const replay::EventType*> types;
  for (const replay::EventType* type : traces.event_types()) {
    if (type->name != "perdure:clock_sample" && type->name != "perdure:facility_used" &&
        type->name != "allocation:span") {
      types.push_back(type);
    }
  }
  return types;
}

}  // namespace

void TraceExportCommand::run() const {
  const bool to_stdout = output == "-" || output == "/dev/stdout";
  if (output == "-" && isatty(STDOUT_FILENO) == 1)
    fail(Errc::invalid_argument, "the export is for a viewer, not a terminal; give --output FILE");

  if (!to_stdout) refuse_inside_traces(selection.folder, output);

  ProgressLine progress{"Exporting"};
  const replay::TraceSet traces{selection.folder, progress.callback()};
  replay::ReadOptions options = selection.read_options(traces, progress.callback());
  if (!options.types) options.types = exported_by_default(traces);
  const Survey survey = survey_of(traces, progress.callback());

  Flaws flaws;
  const auto produce = [&](const TextSink& write) {
    ChromeTrace chrome{survey, traces.begin_ns(), write};
    flaws = read_activities(traces, options, chrome);
    for (const std::string& warning : warnings_about(traces, flaws))
      chrome.mark(std::max(options.from_ns, traces.begin_ns()), "warning: " + warning);
    TraceJson other_data{{"format_version", json_version},
                         {"origin", format_time(traces.begin_ns())}};
    other_data.update(flaws_json(traces, flaws));
    chrome.finish(other_data);
  };
  to_stdout ? produce(print) : write_output(output, produce);

  progress.clear();
  for (const std::string& warning : warnings_about(traces, flaws))
    std::fprintf(stderr, "perdure: warning: %s\n", warning.c_str());
  if (flaws.damage) throw Error{*flaws.damage};
}

}  // namespace perdure::detail
