#include "cli/tasks/render.hpp"

#include <cctz/time_zone.h>
#include <fmt/format.h>

#include "cli/common/output.hpp"
#include "runtime/store/json_members.hpp"
#include "schema/base/printable.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::tasks {
namespace {

Json text_or_null(const std::string& text) { return text.empty() ? Json{} : Json(text); }

}  // namespace

void print_json(Json object) {
  object["format_version"] = json_version;
  print(ascii_json(object, 2) + '\n');
}

Json payload_json(std::string_view payload) {
  if (payload.empty()) return nullptr;
  explaining([&] { check_json(payload); }, "a payload in the store is damaged");
  return Json::parse(payload);
}

Json time_json(std::optional<TimePoint> time) {
  if (!time) return nullptr;
  return cctz::format("%Y-%m-%dT%H:%M:%E6SZ", *time, cctz::utc_time_zone());
}

Json record_json(const TaskRecord& task) {
  Json json;
  json["id"] = task.id;
  json["name"] = task.name;
  json["status"] = to_string(task.status);
  json["queue"] = task.options.queue;
  json["key"] = text_or_null(task.options.queue_key);
  json["priority"] = task.options.priority;
  json["start_at"] = time_json(task.options.start_at);
  json["deadline"] = time_json(task.options.deadline);
  json["parent"] = text_or_null(task.parent);
  json["owner"] = text_or_null(task.owner);
  json["build_id"] = text_or_null(task.build_id);
  json["cookie"] = fmt::format("{:#018x}", task.cookie);
  json["generation"] = task.generation;
  json["run"] = task.run;
  json["entries"] = task.entries;
  json["cancel_requested"] = task.cancel_requested;
  json["crashes"] = task.crashes;
  json["submitted_at"] = time_json(task.submitted_at);
  json["wake_at"] = time_json(task.wake_at);
  json["ended_at"] = time_json(task.ended_at);
  return json;
}

std::string time_text(TimePoint time) {
  return cctz::format("%Y-%m-%dT%H:%M:%SZ", time, cctz::utc_time_zone());
}

std::string titled(std::string_view noun, std::string_view name) {
  return fmt::format("{} \"{}\"", noun, printable(name));
}

}  // namespace perdure::detail::tasks
