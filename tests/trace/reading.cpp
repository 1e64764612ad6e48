#include "tests/trace/reading.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <stdexcept>

#include "schema/base/text.hpp"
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

void print_like_babeltrace(std::ostream& out, const replay::Value& value);

void print_parts(std::ostream& out, const replay::Value& value, char open, char close) {
  out << open;
  std::size_t index = 0;
  for (const replay::Value& part : value.parts()) {
    out << (index == 0 ? " " : ", ") << (open == '[' ? concat('[', index, ']') : part.type().name)
        << " = ";
    print_like_babeltrace(out, part);
    ++index;
  }
  out << ' ' << close;
}

void print_like_babeltrace(std::ostream& out, const replay::Value& value) {
  using enum replay::Type::Kind;
  const replay::Type& type = value.type();
  if (type.kind == string) {
    out << '"';
    for (const char letter : value.as_string()) {
      out << (std::string_view{"\\\"'?\n"}.find(letter) != std::string_view::npos ? "\\" : "")
          << (letter == '\n' ? 'n' : letter);
    }
    out << '"';
  } else if (type.kind == enumeration) {
    out << "( " << (value.label().empty() ? "<unknown>" : concat('"', value.label(), '"'))
        << " : container = " << (type.is_signed ? concat(value.as_int()) : concat(value.as_uint()))
        << " )";
  } else if (type.is_hex) {
    out << "0x" << std::hex << std::uppercase << value.as_uint() << std::dec << std::nouppercase;
  } else if (type.kind == integer) {
    out << value.text();
  } else if (type.kind == real) {
    out << value.as_double();
  } else if (type.kind == array) {
    print_parts(out, value, '[', ']');
  } else if (type.kind == sequence) {
    out << "{ length = " << value.parts().size() << ", items = ";
    print_parts(out, value, '[', ']');
    out << " }";
  } else {
    print_parts(out, value, '{', '}');
  }
}

}  // namespace

std::vector<ReadEvent> read_events(const fs::path& path, std::string_view type) {
  std::vector<ReadEvent> events;
  const replay::TraceSet traces{path};
  for (replay::Reader reader{traces}; const replay::Event* event = reader.next();) {
    if (event->type().name != type) continue;
    events.push_back({event->unix_ns(), event->thread_id(), {}});
    for (const replay::Value& field : event->fields().parts()) {
      events.back().fields[field.type().name] = field.text();
    }
  }
  return events;
}

std::vector<std::string> lines_from_perdure(const fs::path& path) {
  std::vector<std::string> lines;
  const replay::TraceSet traces{path};
  for (replay::Reader reader{traces}; const replay::Event* event = reader.next();) {
    std::ostringstream line;
    line << '[' << std::setw(20) << std::setfill('0') << event->cycles() << "] "
         << event->type().name << ": { thread_id = " << event->thread_id()
         << " }, { cpu = " << event->cpu().value_or(-1) << " }, ";
    print_like_babeltrace(line, event->fields());
    lines.push_back(line.str());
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
  if (result.summary.damage) throw Error{*result.summary.damage};
  for (const SourceLoss& loss : result.summary.losses) {
    if (loss.count != 0) result.losses[loss.key] = loss.count;
  }
  return result;
}

}  // namespace perdure::test
