#include "cli/common/output.hpp"
#include "cli/tasks/commands.hpp"
#include "cli/tasks/render.hpp"
#include "cli/tasks/store_access.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::tasks {

void PruneCommand::run() const {
  const auto connection = open_store(store);
  std::uint64_t count = 0;
  if (dry_run) {
    for_each_task(*connection, filter, [&](const TaskRecord& task) {
      if (has_ended(task.status) && task.ended_at < before) ++count;
    });
  } else {
    count = connection->prune(before, filter);
  }

  if (!json) {
    return print(concat(dry_run ? "Would delete " : "Deleted ", task_count(count),
                        " that ended before ", time_text(before), ".\n"));
  }
  Json answer;
  answer["tasks"] = count;
  answer["ended_before"] = time_json(before);
  answer["dry_run"] = dry_run;
  print_json(std::move(answer));
}

}  // namespace perdure::detail::tasks
