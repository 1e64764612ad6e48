#include "cli/replay/command.hpp"

#include <cstdio>
#include <system_error>

#include "cli/common/output.hpp"
#include "cli/common/progress.hpp"
#include "replay/trace/output_guard.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

/// Neither needs to exist yet.
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code problem;
  const auto resolved = [&](const std::filesystem::path& path) {
    return weakly_canonical(absolute(path, problem), problem);
  };
  return equivalent(a, b, problem) || (!resolved(a).empty() && resolved(a) == resolved(b));
}

Report replay_with_progress(ReplayOptions options) {
  ProgressLine progress{"Reading"};
  options.progress = progress.callback();
  return replay(options);
}

}  // namespace

void ReplayCommand::run() const {
  const bool csv_is_file = !csv.empty() && !csv_is_stdout();
  if (csv_is_file && is_same_file(csv, options.input)) {
    fail(Errc::invalid_argument, "cannot write the CSV to ", csv, ", which is the input");
  }
  if (!html.empty() && (is_same_file(html, options.input) || is_same_file(html, csv))) {
    fail(Errc::invalid_argument, "cannot write the page to ", html,
         ", which is the input or the CSV");
  }
  if (csv_is_file) refuse_inside_traces(options.input, csv);
  if (!html.empty()) refuse_inside_traces(options.input, html);

  const auto report = replay_with_progress(options);
  if (!html.empty()) {
    write_output(html,
                 [&](const TextSink& sink) { write_html(report, options.input.native(), sink); });
  }
  if (csv_is_file) write_output(csv, [&](const TextSink& sink) { write_csv(report, sink); });
  if (csv_is_stdout()) {
    write_csv(report, print);
    std::fputs(to_summary(report).c_str(), stderr);
  } else {
    print(json ? to_json(report) : to_table(report));
  }
  if (report.source.damage) throw Error{*report.source.damage};
}

}  // namespace perdure::detail
