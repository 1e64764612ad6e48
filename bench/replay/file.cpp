#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <span>
#include <string>
#include <vector>

#include "bench/replay/commands.hpp"
#include "bench/replay/rows.hpp"
#include "bench/stopwatch.hpp"
#include "gpu/check/reference.hpp"
#include "gpu/common/sample.hpp"
#include "replay/sha256.hpp"
#include "tests/support/files.hpp"

namespace perdure::bench {
namespace {

using detail::benchmark_grid;

void rows_of_shape(Table& table, detail::Shape shape) {
  const auto events = sample_events(benchmark_grid, shape, detail::benchmark_events);
  const auto bytes = std::as_bytes(std::span{events});
  const auto cells = detail::reference_features(events, benchmark_grid).cells;
  const auto features_hash = detail::sha256_of(std::as_bytes(std::span{cells}));

  const test::TempDir folder;
  const auto file = folder / "events.compact";
  test::write_file(file, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  time_command({"sync", file});  // Or else the system would write it back during the rounds.

  std::vector<std::string> options{"--entities",  std::to_string(benchmark_grid.n_entities),
                                   "--windows",   std::to_string(benchmark_grid.n_windows),
                                   "--window-ns", std::to_string(benchmark_grid.window_size_ns)};
  const auto work = [&](std::string_view command) {
    return fmt::format("`{}`, {} file", command, to_string(shape));
  };

  std::string tables;
  table.compare({work("perdure replay"), "SHA-256 of the events in memory", {}, 3}, [&] {
    const Replayed replayed = time_replay(file, options);
    Stopwatch stopwatch;
    const auto events_hash = detail::sha256_of(bytes);
    const double hashing = stopwatch.lap();
    require(replayed.output.find(events_hash) != std::string::npos, "the events' hash is wrong");
    require(replayed.output.find(features_hash) != std::string::npos, "the features are wrong");
    tables = replayed.tables();
    return Round{replayed.seconds, hashing};
  });

  options.emplace_back("--no-hash");
  table.compare({work("perdure replay --no-hash"), "`cat` of the file", time_at_most(2), 9}, [&] {
    const Replayed replayed = time_replay(file, options);
    require(replayed.tables() == tables, "the report differs without the hashes");
    return Round{replayed.seconds, time_command({"cat", file})};
  });

  if (shape != detail::Shape::sorted) return;
  table.compare({"The same, finding the grid by a first pass", "`cat` of the file", {}, 9}, [&] {
    const Replayed replayed = time_replay(file, {"--no-hash", "--json"});
    require(nlohmann::json::parse(replayed.output).at("events_kept") == events.size(),
            "the report lacks events");
    return Round{replayed.seconds, time_command({"cat", file})};
  });
}

}  // namespace

void file_rows(Table& table) {
  for (const auto shape : {detail::Shape::sorted, detail::Shape::shuffled}) {
    if (table.wants(to_string(shape))) rows_of_shape(table, shape);
  }
}

}  // namespace perdure::bench
