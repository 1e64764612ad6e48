#pragma once

#include <perdure/compact_event.hpp>

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "replay/trace/entities.hpp"
#include "replay/trace/event_layout.hpp"
#include "replay/trace/projection.hpp"

namespace perdure::detail {

/// The options, with the defaults for their event filled in. An empty field name means none.
struct ProjectionRule {
  std::string event;
  /// What one event is, in the plural.
  std::string event_kind;
  std::string entity{};
  std::string latency{};
  bool latency_in_ns = false;
  std::string error{};
  bool error_when_zero = false;
};

ProjectionRule rule_for(const ProjectionOptions& options);

/// Latencies that a compact event cannot hold, and so holds as 0 or as its largest.
struct ClampedLatencies {
  std::uint64_t negative = 0;
  std::uint64_t too_large = 0;
};

/// A rule, with its fields resolved for one event type of one trace.
class EventProjection {
 public:
  /// Throws `Errc::invalid_argument` if a field is unknown, or of a type that does not serve.
  EventProjection(const ProjectionRule& rule, const EventLayout& layout, EntityTable& entities);

  void collect_entity(const char* fields) { entity_.read(fields); }

  /// Needs the entities numbered.
  CompactEvent project(std::uint64_t ts_ns, const char* fields, ClampedLatencies& clamped) {
    const bool error = error_ && (error_->integer(fields) == 0) == error_when_zero_;
    return CompactEvent::pack(ts_ns, entity_.read(fields)->second, latency_us(fields, clamped),
                              error);
  }

 private:
  std::uint32_t latency_us(const char* fields, ClampedLatencies& clamped) const {
    constexpr std::uint32_t largest = std::numeric_limits<std::uint32_t>::max();
    if (!latency_) return 0;
    std::uint64_t value = latency_->integer(fields);
    if (latency_->is_signed() && static_cast<std::int64_t>(value) < 0) {
      ++clamped.negative;
      return 0;
    }
    if (latency_in_ns_) value = (value / 500 + 1) / 2;  // To the nearest microsecond.
    if (value <= largest) return value;
    ++clamped.too_large;
    return largest;
  }

  EntityReader entity_;
  std::optional<EventField> latency_;
  std::optional<EventField> error_;
  bool latency_in_ns_;
  bool error_when_zero_;
};

}  // namespace perdure::detail
