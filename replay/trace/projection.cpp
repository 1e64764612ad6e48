#include "replay/trace/projection.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <vector>

#include "replay/trace/event_projection.hpp"
#include "replay/trace/merge.hpp"
#include "replay/trace/trace.hpp"
#include "schema/text.hpp"

namespace perdure::detail {
namespace {

constexpr std::size_t batch_events = 64 * 1024;

/// One trace's projections, by event type id. Two versions of a facility give two.
class TraceProjections {
 public:
  TraceProjections(const Trace& trace, const ProjectionRule& rule, EntityTable& entities) {
    for (const EventDescription& event : trace.description().events) {
      if (event.name != rule.event) continue;
      by_id_.resize(event.id + 1);
      by_id_.back() = std::make_unique<EventProjection>(rule, *trace.layout(event.id), entities);
    }
  }

  [[nodiscard]] bool empty() const { return by_id_.empty(); }

  /// Null if the event is not projected.
  [[nodiscard]] EventProjection* of(const EventCursor& event) const {
    return event.type_id() < by_id_.size() ? by_id_[event.type_id()].get() : nullptr;
  }

 private:
  std::vector<std::unique_ptr<EventProjection>> by_id_;
};

std::string list_event_names(const Traces& traces) {
  std::set<std::string_view> names;
  for (const auto& trace : traces) {
    for (const EventDescription& event : trace->description().events) names.insert(event.name);
  }
  std::string list;
  for (const std::string_view name : names) list.append(list.empty() ? "" : ", ").append(name);
  return list;
}

/// Reads the traces twice: first to find the entities and the span of time, then to project.
class TraceSource final : public EventSource {
 public:
  TraceSource(const std::filesystem::path& path, const ProjectionOptions& options)
      : traces_(open_traces(path)), rule_(rule_for(options)) {
    for (const auto& trace : traces_) projections_.emplace_back(*trace, rule_, entities_);
    if (std::ranges::all_of(projections_, &TraceProjections::empty)) {
      fail(Errc::invalid_argument, "no trace in ", path, " has the event type `", rule_.event,
           "`; they have: ", list_event_names(traces_));
    }
    for (std::size_t i = 0; i < traces_.size(); ++i) survey(*traces_[i], projections_[i]);
    entities_.number();
    origin_ns_ = options.origin_ns.value_or(std::min(first_ns_, last_ns_));
  }

  EventExtent extent() override {
    return {.n_entities = static_cast<std::uint32_t>(entities_.size()),
            .last_ts_ns = std::max(last_ns_, origin_ns_) - origin_ns_};
  }

  [[nodiscard]] std::uint64_t expected_events() const override { return events_; }

  void read(const BatchSink& sink) override {
    std::vector<CompactEvent> batch;
    batch.reserve(batch_events);
    for (MergedCursor merged{traces_}; merged.next();) {
      EventProjection* projection = projections_[merged.trace_index()].of(merged.event());
      if (projection == nullptr) continue;
      if (merged.unix_ns() < origin_ns_) {
        ++before_origin_;
        continue;
      }
      batch.push_back(
          projection->project(merged.unix_ns() - origin_ns_, merged.event().fields(), clamped_));
      if (batch.size() == batch_events) {
        sink(batch);
        batch.clear();
      }
    }
    if (!batch.empty()) sink(batch);
  }

  [[nodiscard]] SourceSummary summary() const override {
    return {
        .event_kind = rule_.event_kind,
        .origin_ns = origin_ns_,
        .entity_names = entities_.names(),
        .losses = {
            {"discarded_by_recorder", "events of any type were lost while recording", discarded_},
            {"packets_missing", "packets of events are missing from the trace's files", missing_},
            {"before_origin", "events came before the origin", before_origin_},
            {"latency_negative", "latencies were negative, and count as 0", clamped_.negative},
            {"latency_too_large", "latencies were too large, and count as 4294967295 us",
             clamped_.too_large},
        }};
  }

 private:
  void survey(const Trace& trace, const TraceProjections& projections) {
    for (const Tracefile& tracefile : trace.tracefiles()) {
      discarded_ += tracefile.events_discarded();
      missing_ += tracefile.packets_missing();
      for (EventCursor event{trace, tracefile}; event.next();) {
        EventProjection* projection = projections.of(event);
        if (projection == nullptr) continue;
        ++events_;
        projection->collect_entity(event.fields());
        const std::uint64_t unix_ns = event.unix_ns();
        first_ns_ = std::min(first_ns_, unix_ns);
        last_ns_ = std::max(last_ns_, unix_ns);
      }
    }
  }

  Traces traces_;
  ProjectionRule rule_;
  EntityTable entities_;
  /// In the order of `traces_`.
  std::vector<TraceProjections> projections_;

  std::uint64_t events_ = 0;
  std::uint64_t first_ns_ = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t last_ns_ = 0;
  std::uint64_t origin_ns_ = 0;

  std::uint64_t discarded_ = 0;
  std::uint64_t missing_ = 0;
  std::uint64_t before_origin_ = 0;
  ClampedLatencies clamped_;
};

}  // namespace

std::unique_ptr<EventSource> open_trace_source(const std::filesystem::path& path,
                                               const ProjectionOptions& options) {
  return std::make_unique<TraceSource>(path, options);
}

}  // namespace perdure::detail
