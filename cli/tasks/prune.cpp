#include "cli/common/output.hpp"
#include "cli/query/task_store.hpp"
#include "cli/tasks/commands.hpp"
#include "cli/tasks/render.hpp"
#include "replay/text/text_layout.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::tasks {

void PruneCommand::run() const {
  query::TaskStore tasks{store};
  const auto count = dry_run ? tasks.count_prunable(before, filter) : tasks.prune(before, filter);

  if (!json) {
    return print(concat(dry_run ? "Would delete " : "Deleted ", counted(count, "task"),
                        " that ended before ", time_text(before), ".\n"));
  }
  Json answer;
  answer["tasks"] = count;
  answer["ended_before"] = time_json(before);
  answer["dry_run"] = dry_run;
  print_json(std::move(answer));
}

}  // namespace perdure::detail::tasks
