#include <fmt/format.h>

#include <limits>

#include "cli/common/output.hpp"
#include "cli/query/task_store.hpp"
#include "cli/tasks/commands.hpp"
#include "cli/tasks/render.hpp"
#include "replay/text/text_layout.hpp"
#include "schema/base/printable.hpp"

namespace perdure::detail::tasks {
namespace {

std::string task_table(const std::vector<TaskRecord>& tasks) {
  std::vector<Row> rows;
  rows.reserve(tasks.size());
  for (const TaskRecord& task : tasks) {
    rows.push_back({printable(task.id), printable(task.name), std::string{to_string(task.status)},
                    printable(task.options.queue), time_text(task.submitted_at),
                    grouped(task.entries), task.owner.empty() ? "-" : printable(task.owner)});
  }
  return lay_out({{"id", Align::left},
                  {"name", Align::left},
                  {"status", Align::left},
                  {"queue", Align::left},
                  {"submitted", Align::left},
                  {"entries", Align::right},
                  {"owner", Align::left}},
                 std::move(rows));
}

std::string task_elements(const std::vector<TaskRecord>& tasks, bool are_first) {
  std::string text;
  for (const TaskRecord& task : tasks) {
    text += are_first && text.empty() ? "\n" : ",\n";
    text += ascii_json(record_json(task));
  }
  return text;
}

}  // namespace

// Each read is printed before the next, so a list of any length takes little memory.
void ListCommand::run() const {
  const query::TaskStore tasks{store};
  TaskFilter rest = filter;
  if (all) rest.limit = std::numeric_limits<std::size_t>::max();
  bool has_more = true;
  for (bool is_first = true; has_more && rest.limit > 0; is_first = false) {
    const auto [page, next] = tasks.list(rest);
    has_more = next.has_value();
    rest.after = next.value_or(rest.after);
    rest.limit -= page.size();

    if (json) {
      if (is_first) print(fmt::format(R"({{"format_version": {}, "tasks": [)", json_version));
      print(task_elements(page, is_first));
    } else if (!page.empty()) {
      print((is_first ? "" : "\n") + task_table(page));
    } else if (is_first) {
      print("No task matches.\n");
    }
  }

  const auto cursor = static_cast<std::int64_t>(rest.after);
  if (json) {
    print(fmt::format("\n], \"next\": {}}}\n", has_more ? std::to_string(cursor) : "null"));
  } else if (has_more) {
    print(fmt::format("\nThere are more: add --after {}, or --all.\n", cursor));
  }
}

void BuildsCommand::run() const {
  const std::vector<BuildRecord> builds = query::TaskStore{store}.builds();
  if (json) {
    Json answer;
    answer["builds"] = Json::array();
    for (const BuildRecord& build : builds) {
      Json& element = answer["builds"].emplace_back();
      element["build_id"] = build.build_id;
      element["tasks"] = build.tasks;
    }
    return print_json(std::move(answer));
  }
  if (builds.empty()) return print("No build has unfinished tasks.\n");
  std::vector<Row> rows;
  rows.reserve(builds.size());
  for (const auto& [id, tasks] : builds) rows.push_back({printable(id), grouped(tasks)});
  print(lay_out({{"build", Align::left}, {"unfinished tasks", Align::right}}, std::move(rows)));
}

}  // namespace perdure::detail::tasks
