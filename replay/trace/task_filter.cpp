#include "replay/trace/task_filter.hpp"

#include <utility>

#include "schema/base/text.hpp"

namespace perdure::detail {

TaskEventFilter::TaskEventFilter(const replay::TraceSet& traces, std::string task,
                                 const replay::ProgressCallback& progress)
    : task_(std::move(task)) {
  std::vector<const replay::EventType*> naming;
  for (const replay::EventType* type : traces.event_types()) {
    Fields fields{type->find_field("task"), type->find_field("owner_cookie")};
    if (fields.task && fields.task->type().kind != replay::Type::Kind::string) fields.task.reset();
    if (fields.cookie && !fields.cookie->type().is_integral()) fields.cookie.reset();
    if (fields.task) naming.push_back(type);
    fields_.push_back(std::move(fields));
  }

  constexpr std::size_t most_examples = 10;
  std::set<std::string, std::less<>> others;
  bool is_named = false;
  replay::Reader reader{traces, {.types = naming, .defer_damage = true, .progress = progress}};
  while (const replay::Event* event = reader.next()) {
    const Fields& fields = fields_[event->type().index];
    const std::string_view name = fields.task ? (*event)[*fields.task].as_string() : "";
    if (name == task_) {
      is_named = true;
      if (fields.cookie) cookies_.insert((*event)[*fields.cookie].as_uint());
    } else if (others.size() < most_examples && !others.contains(name)) {
      others.emplace(name);
    }
  }
  cookies_.erase(0);  // The process's own.
  if (is_named) return;

  reader.check_damage();
  std::string list;
  for (const std::string& name : others) list.append(list.empty() ? "" : ", ").append(name);
  fail(Errc::invalid_argument, "no event names the task `", task_,
       others.empty() ? "`, nor any other" : "`; the tasks include: ", list);
}

[[gnu::noinline]] bool TaskEventFilter::accepts(const replay::Event& event) const {
  const Fields& fields = fields_[event.type().index];
  if (fields.task) return event[*fields.task].as_string() == task_;
  return fields.cookie && cookies_.contains(event[*fields.cookie].as_uint());
}

}  // namespace perdure::detail
