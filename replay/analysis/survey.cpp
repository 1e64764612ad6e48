#include "replay/analysis/survey.hpp"

#include "replay/analysis/reading.hpp"

namespace perdure::detail {
namespace {

struct SurveyedFields {
  const replay::EventType& type;
  bool starts_process = type.name == "perdure:process_start";
  bool ends_trace = type.name == "perdure:trace_end";
  bool names_task =
      type.name == "task:submitted" || type.name == "task:recovered" || type.name == "task:ended";
  NumberField pid{type, "pid"}, load_address{type, "load_address"}, load_end{type, "load_end"};
  TextField executable{type, "executable"}, build_id{type, "build_id"};
  NumberField cookie{type, "owner_cookie"};
  TextField task{type, "task"}, name{type, "name"};

  explicit SurveyedFields(const replay::EventType& of) : type(of) {}
};

}  // namespace

Survey survey_of(const replay::TraceSet& traces, const replay::ProgressCallback& progress) {
  Survey survey;
  survey.processes.resize(traces.traces().size());
  FieldsByType<SurveyedFields> fields_of{traces};
  replay::Reader reader{traces,
                        {.types = types_starting_with(
                             traces, {"perdure:process_start", "perdure:trace_end", "task:"}),
                         .defer_damage = true,
                         .progress = progress}};
  while (const replay::Event* next = reader.next()) {
    const replay::Event& event = *next;
    const SurveyedFields& fields = fields_of[event];
    SurveyedProcess& process = survey.processes[event.trace().index];
    if (fields.starts_process) {
      process = {.pid = fields.pid(event),
                 .executable = std::string{fields.executable(event)},
                 .build_id = std::string{fields.build_id(event)},
                 .load_address = fields.load_address(event),
                 .load_end = fields.load_end(event)};
    }
    if (fields.ends_trace) process.closed = true;
    if (!fields.task.is_string()) continue;
    if (const auto cookie = fields.cookie(event))
      survey.task_ids.try_emplace(cookie, fields.task(event));
    if (fields.names_task)
      survey.task_names.try_emplace(std::string{fields.task(event)}, fields.name(event));
  }
  return survey;
}

}  // namespace perdure::detail
