#pragma once

#include <perdure/compact_event.hpp>
#include <perdure/error.hpp>
#include <perdure/features.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace perdure::detail {

/// How far a source's events reach, which decides the grid that covers them.
struct EventExtent {
  /// One more than the largest entity id, or 0 when there are no events.
  std::uint32_t n_entities = 0;
  /// No event's `ts_ns` is later than this. It may be a little past the last event.
  std::uint64_t last_ts_ns = 0;
};

/// A count of events that a source could not deliver as they happened.
struct SourceLoss {
  /// The key in JSON reports, such as "discarded_by_recorder" or "before_origin".
  std::string key;
  /// What follows the count in a sentence, such as "events came before the origin".
  std::string meaning;
  std::uint64_t count = 0;
};

/// What a report says about a source, beyond its events.
struct SourceSummary {
  /// What one event is, in the plural, such as "run slices".
  std::string event_kind;
  /// The Unix time that `ts_ns` counts from, or 0 where the input does not say.
  std::uint64_t origin_ns = 0;
  /// Indexed by entity id, and empty where entities are only numbers. Any bytes may be in a name.
  std::vector<std::string> entity_names;
  /// Every kind of loss that this source can have, those with a count of 0 too.
  std::vector<SourceLoss> losses;
  /// Set if parts of the input were unreadable, and the events are those of the rest.
  std::optional<Error> damage{};
};

/// An input to the feature kernel, delivered in batches so that memory does not grow with it.
/// Every member throws `Error` on input that cannot be read.
class EventSource {
 public:
  /// The batch is valid until the call returns. Each call has a fixed cost, so a batch should hold
  /// tens of thousands of events where the input has them.
  using BatchSink = std::function<void(std::span<const CompactEvent>)>;

  virtual ~EventSource() = default;

  /// May read the whole input. Called at most once, before `read`, and only when no grid is given.
  virtual EventExtent extent() = 0;

  /// Roughly how many events there are, or 0 if that is not known without reading them.
  [[nodiscard]] virtual std::uint64_t expected_events() const { return 0; }

  /// Called before `read`, for a source whose events are right in some grids and not in others.
  virtual void set_grid(const Grid& /*grid*/) {}

  /// Delivers every event on this thread, in an order that depends only on the input. Called once.
  virtual void read(const BatchSink& sink) = 0;

  /// Called after `read`.
  [[nodiscard]] virtual SourceSummary summary() const = 0;
};

}  // namespace perdure::detail
