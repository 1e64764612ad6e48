#include "replay/trace/projection.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <vector>

#include "replay/trace/projected_slice.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

std::vector<const replay::EventType*> types_to_project(const replay::TraceSet& traces,
                                                       const std::string& pattern) {
  if (!pattern.empty()) return traces.event_types(pattern);
  std::vector<const replay::EventType*> types;
  for (const replay::EventType* type : traces.event_types()) {
    if (type->name == "task:step" || type->name == "coroutine:run_slice") types.push_back(type);
  }
  if (!types.empty()) return types;
  return explaining([&] { return traces.event_types("coroutine:run_slice"); },
                    "choose the events with --event");
}

/// The kinds that have events or, if none has, all of them.
std::string name_kinds(const std::vector<ProjectedSlice>& slices,
                       const std::vector<const replay::EventType*>& types) {
  std::set<std::string> kinds;
  for (const ProjectedSlice& slice : slices) {
    kinds.insert(slice.event_kinds.begin(), slice.event_kinds.end());
  }
  if (kinds.empty()) {
    for (const replay::EventType* type : types) kinds.insert(rule_for(type->name, {}).event_kind);
  }
  std::string text;
  for (const std::string& kind : kinds) text.append(text.empty() ? "" : " and ").append(kind);
  return text;
}

/// Reads the traces once, when it is made, and keeps the compact events until they are asked for.
class TraceSource final : public EventSource {
 public:
  TraceSource(const std::filesystem::path& path, const ProjectionOptions& options,
              const replay::ProgressCallback& progress) {
    const replay::TraceSet traces{path, progress};
    const auto types = types_to_project(traces, options.event);
    losses_ = traces.losses();
    slices_ = project_slices(traces, types, options, progress);
    event_kind_ = name_kinds(slices_, types);

    std::uint64_t first_ns = std::numeric_limits<std::uint64_t>::max();
    std::vector<EntityTable> tables;
    for (ProjectedSlice& slice : slices_) {
      first_ns = std::min(first_ns, slice.first_ns);
      last_ns_ = std::max(last_ns_, slice.last_ns);
      tables.push_back(std::move(slice.entities));
    }
    origin_ns_ = options.origin_ns.value_or(std::min(first_ns, last_ns_));
    entities_ = EntityTable::number(tables);
  }

  EventExtent extent() override {
    return {.n_entities = static_cast<std::uint32_t>(entities_.names.size()),
            .last_ts_ns = std::max(last_ns_, origin_ns_) - origin_ns_};
  }

  [[nodiscard]] std::uint64_t expected_events() const override {
    return sum(&ProjectedSlice::events);
  }

  void read(const BatchSink& sink) override {
    for (std::size_t i = 0; i < slices_.size(); ++i) {
      slices_[i].spool.drain(origin_ns_, entities_.final_numbers[i], sink);
    }
  }

  [[nodiscard]] SourceSummary summary() const override {
    return {.event_kind = event_kind_,
            .origin_ns = origin_ns_,
            .entity_names = entities_.names,
            .losses =
                {
                    {"discarded_by_recorder", "events of any type were lost while recording",
                     losses_.events_discarded},
                    {"packets_missing", "packets of events are missing from the trace's files",
                     losses_.packets_missing},
                    {"before_origin", "events came before the origin",
                     sum(&ProjectedSlice::before_origin)},
                    {"field_missing", "events had no value for a field, and are left out",
                     sum(&ProjectedSlice::field_missing)},
                    {"latency_negative", "latencies were negative, and count as 0",
                     sum([](const ProjectedSlice& slice) { return slice.clamped.negative; })},
                    {"latency_too_large", "latencies were too large, and count as 4294967295 us",
                     sum([](const ProjectedSlice& slice) { return slice.clamped.too_large; })},
                },
            .damage = slices_.front().damage};
  }

 private:
  template <class Count>
  [[nodiscard]] std::uint64_t sum(const Count& count) const {
    std::uint64_t total = 0;
    for (const ProjectedSlice& slice : slices_) total += std::invoke(count, slice);
    return total;
  }

  /// There is only one if there is damage.
  std::vector<ProjectedSlice> slices_;
  NumberedEntities entities_;
  std::string event_kind_;
  std::uint64_t origin_ns_ = 0;
  std::uint64_t last_ns_ = 0;
  replay::Losses losses_;
};

}  // namespace

std::unique_ptr<EventSource> open_trace_source(const std::filesystem::path& path,
                                               const ProjectionOptions& options,
                                               const replay::ProgressCallback& progress) {
  return std::make_unique<TraceSource>(path, options, progress);
}

}  // namespace perdure::detail
