#include "replay/trace/event_projection.hpp"

#include "schema/text.hpp"

namespace perdure::detail {
namespace {

ProjectionRule default_rule(const std::string& event) {
  const auto by_coroutine = [&](const char* event_kind) {
    return ProjectionRule{.event = event,
                          .event_kind = event_kind,
                          .entity = "name",
                          .latency = "duration_ns",
                          .latency_in_ns = true,
                          .error = "failed"};
  };
  if (event == "coroutine:run_slice") return by_coroutine("run slices");
  if (event == "coroutine:snapshot") return by_coroutine("snapshots");
  if (event == "coroutine:resume") return by_coroutine("resumes");
  if (event == "allocation:span") {
    return {.event = event,
            .event_kind = "allocation spans",
            .entity = "owner_cookie",
            .latency = "duration_ns",
            .latency_in_ns = true,
            .error = "succeeded",
            .error_when_zero = true};
  }
  return {.event = event, .event_kind = event + " events"};
}

std::optional<EventField> any_field(const EventLayout& layout, const std::string& name) {
  if (name.empty()) return std::nullopt;
  return layout.field(name);
}

std::optional<EventField> integer_field(const EventLayout& layout, const std::string& name,
                                        std::string_view role) {
  std::optional<EventField> field = any_field(layout, name);
  if (field && field->is_string()) {
    fail(Errc::invalid_argument, "the field `", name, "` of ", layout.description().name,
         " is a string, and ", role, " needs an integer");
  }
  return field;
}

}  // namespace

ProjectionRule rule_for(const ProjectionOptions& options) {
  ProjectionRule rule = default_rule(options.event.empty() ? "coroutine:run_slice" : options.event);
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

EventProjection::EventProjection(const ProjectionRule& rule, const EventLayout& layout,
                                 EntityTable& entities)
    : entity_(entities, any_field(layout, rule.entity), rule.event),
      latency_(integer_field(layout, rule.latency, "a latency")),
      error_(integer_field(layout, rule.error, "an error")),
      latency_in_ns_(rule.latency_in_ns),
      error_when_zero_(rule.error_when_zero) {}

}  // namespace perdure::detail
