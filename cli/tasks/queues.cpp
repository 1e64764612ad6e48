#include "cli/common/human_time.hpp"
#include "cli/common/output.hpp"
#include "cli/query/task_store.hpp"
#include "cli/tasks/commands.hpp"
#include "cli/tasks/render.hpp"
#include "replay/text/text_layout.hpp"
#include "schema/base/printable.hpp"

namespace perdure::detail::tasks {
namespace {

QueueRecord queue_named(const query::TaskStore& store, const std::string& name) {
  return store.find_queue(name).value_or(QueueRecord{.name = name, .limits = {}});
}

std::string queue_table(const std::vector<QueueRecord>& queues) {
  const auto limit = [](std::uint32_t most) { return most == 0 ? "-" : grouped(most); };
  std::vector<Row> rows;
  rows.reserve(queues.size());
  for (const auto& [name, limits, paused, pending, started] : queues) {
    const std::string rate = limits.starts == 0 ? "-"
                                                : std::to_string(limits.starts) + '/' +
                                                      format_duration(limits.per.count() * 1000ULL);
    rows.push_back({printable(name), paused ? "paused" : "open", grouped(pending), grouped(started),
                    limit(limits.concurrency), limit(limits.concurrency_per_worker),
                    limit(limits.concurrency_per_key), rate});
  }
  return lay_out({{"queue", Align::left},
                  {"state", Align::left},
                  {"pending", Align::right},
                  {"started", Align::right},
                  {"concurrency", Align::right},
                  {"per worker", Align::right},
                  {"per key", Align::right},
                  {"rate", Align::right}},
                 std::move(rows));
}

Json queues_json(const std::vector<QueueRecord>& queues) {
  Json answer;
  answer["queues"] = Json::array();
  for (const auto& [name, limits, paused, pending, started] : queues) {
    Json& element = answer["queues"].emplace_back();
    element["name"] = name;
    element["paused"] = paused;
    element["pending"] = pending;
    element["started"] = started;
    element["concurrency"] = limits.concurrency;
    element["concurrency_per_worker"] = limits.concurrency_per_worker;
    element["concurrency_per_key"] = limits.concurrency_per_key;
    element["starts"] = limits.starts;
    element["per_us"] = limits.per.count();
  }
  return answer;
}

}  // namespace

void QueuesCommand::run() const {
  const bool sets_limits = concurrency || concurrency_per_worker || concurrency_per_key || rate;
  query::TaskStore tasks{store, sets_limits ? query::IfMissing::create : query::IfMissing::refuse};
  if (sets_limits) {
    const QueueLimits old = queue_named(tasks, queue).limits;
    const Rate starts = rate.value_or(Rate{old.starts, old.per});
    tasks.limit_queue(
        queue,
        {.concurrency = concurrency.value_or(old.concurrency),
         .concurrency_per_worker = concurrency_per_worker.value_or(old.concurrency_per_worker),
         .concurrency_per_key = concurrency_per_key.value_or(old.concurrency_per_key),
         .starts = starts.starts,
         .per = starts.per});
  }

  const auto queues = queue.empty() ? tasks.queues() : std::vector{queue_named(tasks, queue)};
  if (json) return print_json(queues_json(queues));
  print(queues.empty() ? "No queue has limits or unfinished tasks.\n" : queue_table(queues));
}

}  // namespace perdure::detail::tasks
