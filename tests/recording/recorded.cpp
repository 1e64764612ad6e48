#include "tests/recording/recorded.hpp"

#include <numeric>
#include <sstream>
#include <stdexcept>

#include "tests/support/process.hpp"

namespace perdure::test {

Lines printed_by_babeltrace(const std::filesystem::path& folder, std::string_view prefix) {
  const Outcome outcome = run({"babeltrace2", "--no-delta", "--color=never", folder});
  if (outcome.status != 0) throw std::runtime_error{"babeltrace2 failed: " + outcome.err};
  Lines events;
  std::istringstream out{outcome.out};
  // [12:00:00.000000000] web:hit: { thread_id = 7 }, { cpu = 0 }, { status = 200 }
  for (std::string line; std::getline(out, line);) {
    const std::size_t name = line.find("] ") + 2;
    if (line.compare(name, prefix.size(), prefix) != 0) continue;
    events.push_back(line.substr(name, line.find(": ", name) - name) +
                     line.substr(line.find("},", line.find("cpu = ")) + 2));
  }
  return events;
}

Lines printed_by_perdure(const std::filesystem::path& folder, std::string_view pattern) {
  const replay::TraceSet traces{folder};
  replay::Reader reader{traces, {.types = traces.event_types(pattern)}};
  Lines events;
  while (const replay::Event* event = reader.next()) {
    events.push_back(event->type().name + ' ' + event->fields().text());
  }
  return events;
}

Numbers field_values(const std::filesystem::path& folder, std::string_view pattern,
                     std::string_view field) {
  const replay::TraceSet traces{folder};
  replay::Reader reader{traces, {.types = traces.event_types(pattern)}};
  Numbers values;
  while (const replay::Event* event = reader.next()) {
    values.push_back((*event)[event->type().field(field)].as_uint());
  }
  return values;
}

std::uint64_t bytes_in_folder(const std::filesystem::path& folder) {
  std::uint64_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{folder}) {
    if (entry.is_regular_file()) bytes += entry.file_size();
  }
  return bytes;
}

void record_numbered(std::string_view name, std::uint64_t first, std::uint64_t last) {
  const TraceFacility<Numbered> facility{name, "numbered"};
  const std::string filler(1000, 'f');
  for (std::uint64_t number = first; number <= last; ++number) {
    facility.record(Numbered{number, filler});
  }
}

Numbers numbers_from(std::uint64_t first, std::uint64_t last) {
  Numbers numbers(last + 1 - first);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

}  // namespace perdure::test
