#include "replay/trace/output_guard.hpp"

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include "replay/trace/trace.hpp"
#include "schema/base/text.hpp"
#include "schema/trace_types.hpp"

namespace perdure::detail {
namespace {

bool is_recorded_trace(const std::filesystem::path& folder) {
  std::error_code unknown;
  if (!is_regular_file(folder / "metadata", unknown)) return false;
  std::string start(metadata_signature.size(), '\0');
  std::ifstream{folder / "metadata", std::ios::binary}.read(start.data(), std::ssize(start));
  return start == metadata_signature;
}

std::vector<std::filesystem::path> traces_of_input(const std::filesystem::path& input) {
  try {
    return find_traces(input);
  } catch (const std::filesystem::filesystem_error&) {
    return {};  // It is a file of events, or reading it will fail with the cause.
  }
}

}  // namespace

void refuse_inside_traces(const std::filesystem::path& input, const std::filesystem::path& output) {
  std::error_code unknown;
  const auto file = weakly_canonical(absolute(output, unknown), unknown);
  const auto folder = file.parent_path();
  bool hides_a_trace = false;
  bool is_inside = is_recorded_trace(folder);
  for (const std::filesystem::path& trace : traces_of_input(input)) {
    is_inside = is_inside || equivalent(folder, trace, unknown);
    const auto resolved = weakly_canonical(absolute(trace, unknown), unknown);
    hides_a_trace = hides_a_trace || (file.filename() == "metadata" &&
                                      std::ranges::mismatch(folder, resolved).in1 == folder.end());
  }
  if (is_inside)
    fail(Errc::invalid_argument, "cannot write ", output, ", which is among a trace's own files");
  if (hides_a_trace) {
    fail(Errc::invalid_argument, "cannot write ", output,
         ": that name would make its folder pass for a trace, and hide the traces below it");
  }
}

}  // namespace perdure::detail
