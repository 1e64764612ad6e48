#include "cli/replay_command.hpp"

#include <cstdio>
#include <system_error>

#include "cli/output.hpp"
#include "schema/text.hpp"

namespace perdure::detail {

void ReplayCommand::run() const {
  if (csv_is_stdout()) {
    const auto report = replay(options);
    write_csv(report, print);
    std::fputs(to_summary(report).c_str(), stderr);
    return;
  }

  std::error_code either_is_missing;
  if (std::filesystem::equivalent(csv, options.input, either_is_missing)) {
    fail(Errc::invalid_argument, "cannot write the CSV to ", csv, ", which is the input");
  }
  const auto report = replay(options);
  if (!csv.empty()) write_output(csv, [&](const TextSink& sink) { write_csv(report, sink); });
  print(json ? to_json(report) : to_table(report));
}

}  // namespace perdure::detail
