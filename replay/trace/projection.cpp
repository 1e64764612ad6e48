#include "replay/trace/projection.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "replay/trace/event_projection.hpp"
#include "replay/trace/event_spool.hpp"
#include "schema/text.hpp"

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

/// Reads the traces once, when it is made, and keeps the compact events until they are asked for.
class TraceSource final : public EventSource {
 public:
  TraceSource(const std::filesystem::path& path, const ProjectionOptions& options,
              const replay::ProgressCallback& progress)
      : origin_ns_(options.origin_ns) {
    const replay::TraceSet traces{path, progress};
    losses_ = traces.losses();
    const auto types = types_to_project(traces, options.event);
    std::vector<Projected> by_type = resolve(traces, types, options);

    replay::Reader reader{traces, {.types = types, .defer_damage = true, .progress = progress}};
    while (const replay::Event* event = reader.next()) add(*event, by_type[event->type().index]);
    event_kind_ = name_kinds(types, by_type);
    damage_ = reader.damage();
  }

  EventExtent extent() override {
    return {.n_entities = static_cast<std::uint32_t>(entities_.size()), .last_ts_ns = last_ts_ns_};
  }

  [[nodiscard]] std::uint64_t expected_events() const override { return events_; }

  void read(const BatchSink& sink) override {
    const std::vector<std::uint32_t> numbers = entities_.final_numbers();
    spool_.drain([&](std::span<CompactEvent> batch) {
      for (CompactEvent& event : batch) {
        event.entity_and_error += numbers[event.entity()] - event.entity();
      }
      sink(batch);
    });
  }

  [[nodiscard]] SourceSummary summary() const override {
    return {
        .event_kind = event_kind_,
        .origin_ns = origin_ns_.value_or(0),
        .entity_names = entities_.names(),
        .losses =
            {
                {"discarded_by_recorder", "events of any type were lost while recording",
                 losses_.events_discarded},
                {"packets_missing", "packets of events are missing from the trace's files",
                 losses_.packets_missing},
                {"before_origin", "events came before the origin", before_origin_},
                {"field_missing", "events had no value for a field, and are left out", incomplete_},
                {"latency_negative", "latencies were negative, and count as 0", clamped_.negative},
                {"latency_too_large", "latencies were too large, and count as 4294967295 us",
                 clamped_.too_large},
            },
        .damage = damage_};
  }

 private:
  struct Projected {
    std::string event_kind;
    /// Null if the type lacks a field, as an older version of its facility may.
    std::unique_ptr<EventProjection> projection;
    bool has_events = false;
  };

  /// By `EventType::index`. Throws if the fields suit none of the types.
  std::vector<Projected> resolve(const replay::TraceSet& traces,
                                 std::span<const replay::EventType* const> types,
                                 const ProjectionOptions& options) {
    std::vector<Projected> by_type(traces.event_types().size());
    std::size_t unsuited = 0;
    for (const replay::EventType* type : types) {
      const ProjectionRule rule = rule_for(type->name, options);
      by_type[type->index].event_kind = rule.event_kind;
      try {
        by_type[type->index].projection = std::make_unique<EventProjection>(rule, *type, entities_);
      } catch (const Error&) {
        if (++unsuited == types.size()) throw;
      }
    }
    return by_type;
  }

  void add(const replay::Event& event, Projected& type) {
    type.has_events = true;
    const std::uint64_t origin_ns = origin_ns_.value_or(event.unix_ns());
    // Entities keep their numbers whatever the origin, so earlier events are projected too.
    const bool is_early = event.unix_ns() < origin_ns;
    CompactEvent compact;
    if (!type.projection || !type.projection->project(event, event.unix_ns() - origin_ns, compact,
                                                      is_early ? clamped_early_ : clamped_)) {
      ++incomplete_;
    } else if (is_early) {
      ++before_origin_;
    } else {
      origin_ns_ = origin_ns;
      last_ts_ns_ = std::max(last_ts_ns_, compact.ts_ns);
      ++events_;
      spool_.add(compact);
    }
  }

  /// The kinds that have events or, if none has, all of them.
  static std::string name_kinds(std::span<const replay::EventType* const> types,
                                const std::vector<Projected>& by_type) {
    const bool any = std::ranges::any_of(by_type, &Projected::has_events);
    std::set<std::string_view> kinds;
    for (const replay::EventType* type : types) {
      const Projected& projected = by_type[type->index];
      if (projected.has_events || !any) kinds.insert(projected.event_kind);
    }
    std::string text;
    for (const std::string_view kind : kinds) text.append(text.empty() ? "" : " and ").append(kind);
    return text;
  }

  EntityTable entities_;
  EventSpool spool_;
  std::string event_kind_;
  std::optional<std::uint64_t> origin_ns_;
  std::uint64_t events_ = 0;
  std::uint64_t last_ts_ns_ = 0;

  replay::Losses losses_;
  std::uint64_t before_origin_ = 0;
  std::uint64_t incomplete_ = 0;
  ClampedLatencies clamped_;
  /// Of events before the origin, which are not reported twice.
  ClampedLatencies clamped_early_;
  std::optional<Error> damage_;
};

}  // namespace

std::unique_ptr<EventSource> open_trace_source(const std::filesystem::path& path,
                                               const ProjectionOptions& options,
                                               const replay::ProgressCallback& progress) {
  return std::make_unique<TraceSource>(path, options, progress);
}

}  // namespace perdure::detail
