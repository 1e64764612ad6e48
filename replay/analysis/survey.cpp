#include "replay/analysis/survey.hpp"

#include "replay/analysis/reading.hpp"

namespace perdure::detail {
namespace {

struct TaskNamingFields {
  const replay::EventType& type;
  bool has_task_name =
      type.name == "task:submitted" || type.name == "task:recovered" || type.name == "task:ended";
  NumberField cookie{type, "owner_cookie"};
  TextField task{type, "task"}, name{type, "name"};

  explicit TaskNamingFields(const replay::EventType& of) : type(of) {}
};

}  // namespace

std::vector<TracedProcess> find_processes(const replay::TraceSet& traces) {
  std::vector<TracedProcess> processes(traces.traces().size());
  replay::Reader reader{
      traces,
      {.types = types_starting_with(traces, {"perdure:process_start", "perdure:trace_end"}),
       .defer_damage = true,
       .tracefile = "control"}};
  while (const replay::Event* event = reader.next()) {
    const replay::EventType& type = event->type();
    TracedProcess& process = processes[event->trace().index];
    if (type.name == "perdure:trace_end") {
      process.closed = true;
      continue;
    }
    process = {.pid = NumberField{type, "pid"}(*event),
               .executable = std::string{TextField{type, "executable"}(*event)},
               .build_id = std::string{TextField{type, "build_id"}(*event)},
               .load_address = NumberField{type, "load_address"}(*event),
               .load_end = NumberField{type, "load_end"}(*event)};
  }
  return processes;
}

Survey survey_of(const replay::TraceSet& traces, const replay::ProgressCallback& progress) {
  Survey survey;
  survey.processes = find_processes(traces);
  FieldsByType<TaskNamingFields> fields_of{traces};
  replay::Reader reader{traces,
                        {.types = types_starting_with(traces, {"task:"}),
                         .defer_damage = true,
                         .progress = progress}};
  while (const replay::Event* event = reader.next()) {
    const TaskNamingFields& fields = fields_of[*event];
    if (!fields.task.is_string()) continue;
    const std::string_view task = fields.task(*event);
    if (const auto cookie = fields.cookie(*event)) survey.task_ids.try_emplace(cookie, task);
    if (fields.has_task_name) survey.task_names.try_emplace(std::string{task}, fields.name(*event));
  }
  return survey;
}

}  // namespace perdure::detail
