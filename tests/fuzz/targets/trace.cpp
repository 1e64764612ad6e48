#include <perdure/trace_reader.hpp>

#include <algorithm>
#include <string>

#include "replay/trace/metadata.hpp"
#include "schema/base/assert.hpp"
#include "tests/fuzz/targets/attempt.hpp"
#include "tests/fuzz/targets/targets.hpp"
#include "tests/support/files.hpp"

namespace perdure::fuzz {
namespace {

using replay::Type;
using replay::Value;

/// Requires that a path finds what stepping through the event finds, along its last parts.
void require_same_by_path(const replay::Event& event) {
  std::string path;
  Value value = event.fields();
  for (auto parts = value.parts(); !parts.empty(); parts = value.parts()) {
    if (value.type().kind == Type::Kind::structure) {
      const std::string& name = parts.back().type().name;
      if (std::ranges::count(value.type().parts, name, &Type::name) > 1) return;
      path += (path.empty() ? "" : ".") + name;
    } else {
      path += '[' + std::to_string(parts.size() - 1) + ']';
    }
    value = parts.back();
  }
  if (path.empty()) return;
  const std::string found = event[event.type().field(path)].text();
  PERDURE_ASSERT(found == value.text(), path, " is ", found, ", and also ", value.text());
}

std::vector<std::uint64_t> times_in(replay::Reader& reader) {
  std::vector<std::uint64_t> times;
  while (const replay::Event* event = reader.next()) times.push_back(event->unix_ns());
  return times;
}

void read_all(const replay::TraceSet& traces) {
  replay::Reader reader{traces, {.defer_damage = true}};
  std::vector<std::uint64_t> times;
  std::optional<std::string> task;
  while (const replay::Event* event = reader.next()) {
    times.push_back(event->unix_ns());
    PERDURE_ASSERT(event->fields().text().starts_with('{'), "an event's fields are no structure");
    require_same_by_path(*event);
    const auto field = task ? std::nullopt : event->type().find_field("task");
    if (field && field->type().kind == Type::Kind::string) task = (*event)[*field].as_string();
  }
  if (reader.damage() || times.empty()) return;

  PERDURE_ASSERT(std::ranges::is_sorted(times), "events are out of order, and nothing is damaged");
  PERDURE_ASSERT(traces.begin_ns() <= times.front() && times.back() <= traces.end_ns(),
                 "an event lies outside its trace, and nothing is damaged");
  const auto middle = std::ranges::lower_bound(times, times[times.size() / 2]);
  reader.seek(*middle);
  PERDURE_ASSERT(times_in(reader) == std::vector(middle, times.end()), "a seek to ", *middle,
                 " finds other events than reading does");
  if (!task) return;
  replay::Reader filtered{traces, {.task = task}};
  PERDURE_ASSERT(!times_in(filtered).empty(), "the task ", *task, " has lost its events");
}

}  // namespace

bool trace(std::string_view input) {
  constexpr std::size_t most_files = 8;
  const std::vector<std::string_view> files = split(input, trace_file_separator);
  const test::TempDir folder;
  test::write_file(folder / "metadata", files.front());
  // Other producers' metadata goes to libbabeltrace2.
  if (!attempt([&] { return detail::read_metadata(folder / "metadata"); }).value_or(std::nullopt)) {
    return false;
  }
  for (std::size_t i = 1; i < std::min(files.size(), most_files); ++i) {
    test::write_file(folder / std::to_string(i), files[i]);
  }

  const auto traces = attempt([&] { return replay::TraceSet{folder.path()}; });
  if (traces) read_all(*traces);
  return traces.has_value();
}

}  // namespace perdure::fuzz
