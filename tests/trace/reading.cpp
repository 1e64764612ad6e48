#include "tests/trace/reading.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <stdexcept>

#include "replay/trace/merge.hpp"
#include "tests/support/process.hpp"

namespace perdure::test {
namespace {

namespace fs = std::filesystem;
using namespace detail;

Outcome babeltrace(const fs::path& path) {
  Outcome outcome = run({"babeltrace2", "--clock-cycles", "--no-delta", "--color=never", path});
  if (outcome.status != 0) throw std::runtime_error{"babeltrace2 failed: " + outcome.err};
  return outcome;
}

void print_like_babeltrace(std::ostream& out, const EventField& field, const char* fields) {
  out << field.name() << " = ";
  if (field.is_string()) {
    out << std::quoted(field.text(fields));
  } else if (field.type().kind == FieldType::Kind::hex_integer) {
    out << "0x" << std::hex << std::uppercase << field.integer(fields) << std::dec;
  } else if (field.type().kind == FieldType::Kind::enumeration) {
    out << "( \"" << field.text(fields) << "\" : container = " << field.integer(fields) << " )";
  } else {
    out << field.text(fields);
  }
}

}  // namespace

std::vector<ReadEvent> read_events(const fs::path& path, std::string_view type) {
  std::vector<ReadEvent> events;
  const Traces traces = open_traces(path);
  for (MergedCursor merged{traces}; merged.next();) {
    const EventCursor& event = merged.event();
    if (event.layout().description().name != type) continue;
    events.push_back({merged.unix_ns(), event.thread_id(), {}});
    for (const FieldDescription& field : event.layout().description().fields) {
      events.back().fields[field.name] = event.layout().field(field.name).text(event.fields());
    }
  }
  return events;
}

std::vector<std::string> lines_from_perdure(const fs::path& path) {
  std::vector<std::string> lines;
  const Traces traces = open_traces(path);
  for (MergedCursor merged{traces}; merged.next();) {
    const EventCursor& event = merged.event();
    std::ostringstream line;
    line << '[' << std::setw(20) << std::setfill('0') << event.cycles() << "] "
         << event.layout().description().name << ": { thread_id = " << event.thread_id()
         << " }, { cpu = " << event.cpu() << " }, {";
    const char* separator = " ";
    for (const FieldDescription& field : event.layout().description().fields) {
      line << std::exchange(separator, ", ");
      print_like_babeltrace(line, event.layout().field(field.name), event.fields());
    }
    lines.push_back(line.str() + " }");
  }
  std::ranges::sort(lines);
  return lines;
}

std::vector<std::string> lines_from_babeltrace(const fs::path& path) {
  std::vector<std::string> lines;
  std::istringstream out{babeltrace(path).out};
  for (std::string line; std::getline(out, line);) lines.push_back(line);
  std::ranges::sort(lines);
  return lines;
}

std::uint64_t discarded_by_babeltrace(const fs::path& path) {
  std::uint64_t total = 0;
  std::istringstream warnings{babeltrace(path).err};
  for (std::string word; warnings >> word;) {
    if (word == "discarded" && warnings >> word) total += std::stoull(word);
  }
  return total;
}

Projected project(const fs::path& path, const ProjectionOptions& options) {
  const auto source = open_trace_source(path, options);
  Projected result;
  result.extent = source->extent();
  source->read([&](std::span<const CompactEvent> batch) {
    result.events.insert(result.events.end(), batch.begin(), batch.end());
  });
  result.summary = source->summary();
  for (const SourceLoss& loss : result.summary.losses) {
    if (loss.count != 0) result.losses[loss.key] = loss.count;
  }
  return result;
}

}  // namespace perdure::test
