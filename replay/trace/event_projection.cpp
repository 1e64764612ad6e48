#include "replay/trace/event_projection.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

ProjectionRule default_rule(const std::string& event) {
  const auto by_name = [&](const char* event_kind) {
    return ProjectionRule{.event_kind = event_kind,
                          .entity = "name",
                          .latency = "duration_ns",
                          .latency_in_ns = true,
                          .error = "failed"};
  };
  if (event == "task:step") return by_name("steps");
  if (event == "coroutine:run_slice") return by_name("run slices");
  if (event == "coroutine:snapshot") return by_name("snapshots");
  if (event == "coroutine:resume") return by_name("resumes");
  if (event == "allocation:span") {
    return {.event_kind = "allocation spans",
            .entity = "owner_cookie",
            .latency = "duration_ns",
            .latency_in_ns = true,
            .error = "succeeded",
            .error_when_zero = true};
  }
  return {.event_kind = event + " events"};
}

/// Integers and enums serve for every role, and `also` for this one.
std::optional<replay::Field> field_for(const replay::EventType& type, const std::string& path,
                                       replay::Type::Kind also, std::string_view need) {
  if (path.empty()) return std::nullopt;
  replay::Field field = type.field(path);
  if (!field.type().is_integral() && field.type().kind != also) {
    fail(Errc::invalid_argument, "the field `", path, "` of ", type.name, " is a ",
         field.type().text(), ", and ", need);
  }
  return field;
}

}  // namespace

ProjectionRule rule_for(const std::string& event, const ProjectionOptions& options) {
  ProjectionRule rule = default_rule(event);
  if (!options.entity.empty()) rule.entity = options.entity;
  if (!options.latency_us.empty()) {
    rule.latency = options.latency_us;
    rule.latency_in_ns = false;
  }
  if (!options.error.empty()) {
    rule.error = options.error;
    rule.error_when_zero = false;
  }
  return rule;
}

EventProjection::EventProjection(const ProjectionRule& rule, const replay::EventType& type,
                                 EntityTable& entities)
    : entity_(field_for(type, rule.entity, replay::Type::Kind::string,
                        "an entity needs an integer, an enum or a string")),
      latency_(field_for(type, rule.latency, replay::Type::Kind::real, "a latency needs a number")),
      error_(field_for(type, rule.error, replay::Type::Kind::integer,
                       "an error needs an integer or an enum")),
      latency_in_ns_(rule.latency_in_ns),
      error_when_zero_(rule.error_when_zero),
      entities_(&entities) {}

std::optional<std::uint32_t> EventProjection::real_to_latency(replay::Value found,
                                                              ClampedLatencies& clamped) const {
  const double value = found.as_double();
  if (std::isnan(value)) return std::nullopt;
  const double rounded = std::round(latency_in_ns_ ? value / 1000 : value);
  if (value < 0) ++clamped.negative;
  if (rounded > largest_us) ++clamped.too_large;
  return static_cast<std::uint32_t>(std::clamp<double>(rounded, 0, largest_us));
}

}  // namespace perdure::detail
