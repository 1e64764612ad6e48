#include "replay/replay.hpp"

#include <memory>
#include <span>
#include <system_error>

#include "replay/sha256.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

std::unique_ptr<EventSource> open_file(const ReplayOptions& options) {
  const auto& [event, entity, latency_us, error, origin_ns] = options.projection;
  if (!(event + entity + latency_us + error).empty() || origin_ns.value_or(0) != 0) {
    fail(Errc::invalid_argument, options.input,
         " is a file of events, taken as it is from time 0; ",
         "--event, --entity, --latency-us, --error and --origin-ns are for traces");
  }
  const auto format = options.format ? options.format : format_named_by(options.input);
  if (!format) {
    fail(Errc::unrecognized, "cannot tell the format of ", options.input, " from its name; give ",
         "--format compact or --format events48, or for a trace, its folder");
  }
  return open_event_file(options.input, *format);
}

std::unique_ptr<EventSource> open_source(const ReplayOptions& options) {
  std::error_code problem;
  const auto status = std::filesystem::status(options.input, problem);
  if (problem) fail(Errc::io, "cannot open ", options.input, ": ", problem.message());
  if (!is_directory(status)) return open_file(options);
  if (options.format) {
    fail(Errc::invalid_argument, options.input,
         " is a folder, and --format is for files of events");
  }
  return open_trace_source(options.input, options.projection, options.progress);
}

}  // namespace

Report replay(const ReplayOptions& options) {
  const auto source = open_source(options);
  const auto grid =
      covering_grid(options.grid, options.grid.is_complete() ? EventExtent{} : source->extent());
  FeatureKernel kernel{grid,
                       {.backend = options.backend, .expected_events = source->expected_events()}};

  std::optional<Sha256> events_hash;
  if (options.hash) events_hash.emplace();
  source->set_grid(grid);
  source->read([&](std::span<const CompactEvent> batch) {
    if (events_hash) events_hash->update(std::as_bytes(batch));
    kernel.add(batch);
  });

  Report report{.source = source->summary(),
                .features = kernel.finish(),
                .kernel = kernel.info(),
                .hashes = {}};
  if (!events_hash) return report;

  const auto features_hash = sha256_of(std::as_bytes(std::span{report.features.cells}));
  const auto& hashes = report.hashes.emplace(Hashes{events_hash->finish(), features_hash});
  if (!options.expected_hash.empty() && hashes.projection != options.expected_hash) {
    if (report.source.damage) throw Error{*report.source.damage};
    fail(Errc::hash_mismatch, "hash mismatch: the compact events of ", options.input,
         " have SHA-256 ", hashes.projection, ", and ", options.expected_hash, " was expected",
         options.expected_hash == hashes.features ? "; that is the hash of the features" : "");
  }
  return report;
}

}  // namespace perdure::detail
