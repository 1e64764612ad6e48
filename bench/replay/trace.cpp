#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <perdure/trace.hpp>

#include <algorithm>
#include <array>
#include <filesystem>
#include <future>
#include <random>
#include <string>
#include <vector>

#include "bench/replay/commands.hpp"
#include "bench/replay/rows.hpp"
#include "runtime/trace/events.hpp"
#include "tests/support/files.hpp"

namespace perdure::bench {
namespace {

constexpr std::size_t n_names = 64;
using CountsByName = std::array<std::uint64_t, n_names>;

/// They sort as their numbers do.
std::string handler_name(std::size_t number) { return fmt::format("handler-{:02}", number); }

/// Records run slices under names in random order.
CountsByName record_slices(std::uint64_t count, unsigned seed) {
  std::array<std::string, n_names> names;
  for (std::size_t i = 0; i < n_names; ++i) names[i] = handler_name(i);
  CountsByName counts{};
  std::mt19937 random{seed};
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::size_t name = random() % n_names;
    ++counts[name];
    detail::record_run_slice(names[name], {i, 1}, detail::read_cycles() - random() % 1'000'000,
                             detail::SliceOutcome::yielded);
  }
  return counts;
}

/// Two threads record at once, so that their events interleave.
CountsByName record_trace(const std::filesystem::path& folder, std::uint64_t events) {
  const TraceRecorder recorder{folder};
  auto other = std::async(std::launch::async, record_slices, events / 2, 1);
  CountsByName counts = record_slices(events / 2, 2);
  const CountsByName others = other.get();
  for (std::size_t i = 0; i < n_names; ++i) counts[i] += others[i];
  return counts;
}

/// Checks a replay against what was recorded, and returns its hash of the features.
std::string checked_features_hash(const std::filesystem::path& folder, const CountsByName& counts) {
  const auto report = nlohmann::json::parse(time_replay(folder, {"--json"}).output);
  for (std::size_t i = 0; i < n_names; ++i) {
    const auto& entity = report.at("entities").at(i);
    require(entity.at("name") == handler_name(i) && entity.at("event_count") == counts[i],
            "the replay does not have the recorded events");
  }
  return report.at("window_feature_hash");
}

/// A replay is short beside its reference, so that one alone would be mostly noise.
Replayed median_replay(const std::filesystem::path& folder, const std::vector<std::string>& flags) {
  std::array runs{time_replay(folder, flags), time_replay(folder, flags),
                  time_replay(folder, flags)};
  std::ranges::sort(runs, {}, &Replayed::seconds);
  return runs[1];
}

}  // namespace

void trace_rows(Table& table) {
  if (!table.wants_sized("trace")) return;
  const int millions = 8 * table.scale();
  const test::TempDir folder;
  const CountsByName counts = record_trace(folder.path(), millions * std::uint64_t{1'000'000});
  time_command({"sync", "--file-system", folder.path()});
  const std::string features_hash = checked_features_hash(folder.path(), counts);

  // babeltrace2 takes most of the time, so each of its runs serves both rows.
  Row row{fmt::format("Trace folder to features, {} million events", millions),
          "babeltrace2 to a dummy sink", rate_at_least(20), table.scale() == 1 ? 5 : 1};
  std::vector<Round> unhashed_rounds;
  table.compare(row, [&] {
    const Replayed hashed = median_replay(folder.path(), {});
    const Replayed unhashed = median_replay(folder.path(), {"--no-hash"});
    require(hashed.output.find(features_hash) != std::string::npos, "the features are wrong");
    require(unhashed.tables() == hashed.tables(), "the report differs without the hashes");
    const double decoding = time_command({"babeltrace2", "-o", "dummy", folder.path()});
    unhashed_rounds.push_back({unhashed.seconds, decoding});
    return Round{hashed.seconds, decoding};
  });
  row.work = "The same with `--no-hash`";
  table.compare(row, [round = unhashed_rounds.begin()]() mutable { return *round++; });
}

}  // namespace perdure::bench
