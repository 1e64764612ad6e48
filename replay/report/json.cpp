#include <nlohmann/json.hpp>

#include <algorithm>

#include "replay/report/report.hpp"
#include "schema/base/json_text.hpp"

namespace perdure::detail {
namespace {

using Json = nlohmann::ordered_json;

Json totals(std::span<const FeatureCell> cells) {
  const auto sums = sum_of(cells);
  return {{"error_count", sums.errors},
          {"sum_latency_us", sums.latency_us},
          {"empty_cells", std::ranges::count(cells, 0U, &FeatureCell::event_count)}};
}

Json named_entities(const Report& report) {
  auto entities = Json::array();
  const auto count =
      std::min<std::size_t>(report.source.entity_names.size(), report.features.grid.n_entities);
  for (std::uint32_t entity = 0; entity < count; ++entity) {
    const auto sums = sum_of(report.cells_of(entity));
    entities.push_back({{"entity_id", entity},
                        {"name", report.name_of(entity)},
                        {"event_count", sums.events},
                        {"error_count", sums.errors},
                        {"sum_latency_us", sums.latency_us}});
  }
  return entities;
}

Json losses(const SourceSummary& source) {
  auto counts = Json::object();
  for (const auto& loss : source.losses) counts[loss.key] = loss.count;
  return counts;
}

Json text_or_null(const std::string& text) { return text.empty() ? Json{} : Json(text); }

}  // namespace

std::string to_json(const Report& report) {
  const auto& [grid, cells, kept, dropped] = report.features;
  const auto hashes = report.hashes.value_or(Hashes{});
  const Json json{
      {"format_version", json_version},
      {"n_events", report.n_events()},
      {"n_entities", grid.n_entities},
      {"n_windows", grid.n_windows},
      {"window_size_ns", grid.window_size_ns},
      {"origin_ns", report.source.origin_ns},
      {"events_kept", kept},
      {"events_dropped",
       {{"entity_only", dropped.entity_only},
        {"window_only", dropped.window_only},
        {"both", dropped.both}}},
      {"totals", totals(cells)},
      {"compact_event_projection_hash", text_or_null(hashes.projection)},
      {"window_feature_hash", text_or_null(hashes.features)},
      {"event_kind", report.source.event_kind},
      {"losses", losses(report.source)},
      {"damage", text_or_null(report.source.damage ? report.source.damage->what() : "")},
      {"kernel",
       {{"backend", report.backend_name()},
        {"processor", report.kernel.processor},
        {"threads", report.kernel.threads},
        {"why_not_cuda", text_or_null(report.kernel.why_not_cuda)}}},
      {"entities", named_entities(report)},
  };
  return ascii_json(json, 2) + '\n';
}

}  // namespace perdure::detail
