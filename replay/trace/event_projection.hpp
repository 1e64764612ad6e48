#pragma once

#include <perdure/compact_event.hpp>
#include <perdure/trace_reader.hpp>

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "replay/trace/entities.hpp"
#include "replay/trace/projection.hpp"

namespace perdure::detail {

/// The options, with the defaults for one event type filled in. An empty field name means none.
struct ProjectionRule {
  /// What one event is, in the plural.
  std::string event_kind;
  std::string entity{};
  std::string latency{};
  bool latency_in_ns = false;
  std::string error{};
  bool error_when_zero = false;
};

ProjectionRule rule_for(const std::string& event, const ProjectionOptions& options);

/// Latencies that a compact event cannot hold, and so holds as 0 or as its largest.
struct ClampedLatencies {
  std::uint64_t negative = 0;
  std::uint64_t too_large = 0;
};

/// A rule, with its fields resolved for one event type of one trace.
class EventProjection {
 public:
  /// Throws `Errc::invalid_argument` if a field is unknown, or of a type that does not serve.
  EventProjection(const ProjectionRule& rule, const replay::EventType& type, EntityTable& entities);

  /// Sets `out`, with the Unix time and the entity's provisional number. Returns false if the event
  /// lacks a value: an element or choice that a path names, or a latency that is a number.
  bool project(const replay::Event& event, CompactEvent& out, ClampedLatencies& clamped) {
    bool is_error = false;
    if (error_) {
      const auto error = event.find(*error_);
      if (!error) return false;
      is_error = (error->as_uint() == 0) == error_when_zero_;
    }
    std::uint32_t entity = 0;
    if (!entity_) {
      entity = number_of_type(event);
    } else if (const auto value = event.find(*entity_)) {
      entity = entities_->number_of(*value, integers_);
    } else {
      return false;
    }
    std::uint32_t latency_us = 0;
    if (latency_) {
      const auto latency = event.find(*latency_);
      if (!latency || !to_latency(*latency, latency_us, clamped)) return false;
    }
    out = CompactEvent::pack(event.unix_ns(), entity, latency_us, is_error);
    return true;
  }

 private:
  static constexpr std::uint32_t largest_us = std::numeric_limits<std::uint32_t>::max();

  bool to_latency(const replay::Value& found, std::uint32_t& us, ClampedLatencies& clamped) const {
    if (!found.type().is_integral()) [[unlikely]] {
      const std::optional<std::uint32_t> rounded = real_to_latency(found, clamped);
      us = rounded.value_or(0);
      return rounded.has_value();
    }
    std::uint64_t number = found.as_uint();
    if (found.is_negative()) {
      ++clamped.negative;
      return true;
    }
    if (latency_in_ns_) number = (number / 500 + 1) / 2;  // To the nearest microsecond.
    if (number > largest_us) [[unlikely]] {
      ++clamped.too_large;
      number = largest_us;
    }
    us = number;
    return true;
  }

  [[gnu::noinline]] std::optional<std::uint32_t> real_to_latency(replay::Value found,
                                                                 ClampedLatencies& clamped) const;

  /// With no entity field, the event type is the entity.
  std::uint32_t number_of_type(const replay::Event& event) {
    if (!whole_type_) whole_type_ = entities_->add({.name = event.type().name});
    return *whole_type_;
  }

  std::optional<replay::Field> entity_;
  std::optional<replay::Field> latency_;
  std::optional<replay::Field> error_;
  bool latency_in_ns_;
  bool error_when_zero_;
  EntityTable* entities_;
  std::optional<std::uint32_t> whole_type_;
  /// An integer's name depends on its type, so each event type caches its own.
  EntityCache integers_;
};

}  // namespace perdure::detail
