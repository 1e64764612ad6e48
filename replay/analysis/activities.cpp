#include "replay/analysis/activities.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace perdure::detail {
namespace {

constexpr auto end_of_time = std::numeric_limits<std::uint64_t>::max();

struct ActivityFields {
  const replay::EventType& type;
  bool starts_step = type.name == "task:step_started";
  NumberField duration_ns{type, "duration_ns"}, cookie{type, "owner_cookie"},
      generation{type, "generation"}, sequence{type, "sequence"}, attempt{type, "attempt"},
      failed{type, "failed"}, timed_out{type, "timed_out"};
  TextField task{type, "task"}, name{type, "name"}, outcome{type, "outcome"}, error{type, "error"};

  explicit ActivityFields(const replay::EventType& of) : type(of) {}

  /// All but the duration.
  [[nodiscard]] Activity read(const replay::Event& event) const {
    return {.type = type.name,
            .event = &event,
            .trace = &event.trace(),
            .end_ns = event.unix_ns(),
            .owner = {cookie(event), generation(event)},
            .task = task.is_string() ? std::optional{task(event)} : std::nullopt,
            .name = name(event),
            .outcome = outcome(event),
            .error = error(event),
            .attempt = attempt(event),
            .failed = failed(event) != 0,
            .timed_out = timed_out(event) != 0};
  }
};

/// The attempts that have started and not ended.
class OpenAttempts {
 public:
  [[nodiscard]] bool empty() const { return open_.empty(); }

  void open(const Activity& start, std::uint64_t sequence) {
    open_.emplace(key_of(start, sequence),
                  Start{start.end_ns, start.owner, std::string{start.name}});
  }

  void close(const Activity& step, std::uint64_t sequence) {
    const auto [first, last] = open_.equal_range(key_of(step, sequence));
    if (first != last) open_.erase(first);
  }

  void give_up(const replay::Trace& trace, ActivitySink& sink) {
    const std::uint64_t end_ns = end_of(trace);
    auto each = open_.lower_bound({trace.index, "", 0, 0});
    for (; each != open_.end() && std::get<0>(each->first) == trace.index;
         each = open_.erase(each)) {
      const auto& [index, task, sequence, attempt] = each->first;
      const Start& start = each->second;
      const bool end_lost = start.unix_ns < trace.whole_from_ns;
      const std::uint64_t lasted_ns = end_ns - std::min(start.unix_ns, end_ns);
      sink.add({.type = "task:step",
                .trace = &trace,
                .end_ns = end_lost ? start.unix_ns : end_ns,
                .duration_ns = end_lost ? std::nullopt : std::optional{lasted_ns},
                .owner = start.owner,
                .task = task,
                .name = start.name,
                .outcome = end_lost ? "end_lost" : "unfinished",
                .attempt = attempt,
                .end_lost = end_lost});
    }
  }

 private:
  using Key = std::tuple<std::size_t, std::string, std::uint64_t, std::uint64_t>;
  struct Start {
    std::uint64_t unix_ns;
    Owner owner;
    std::string name;
  };

  static Key key_of(const Activity& step, std::uint64_t sequence) {
    return {step.trace->index, std::string{step.task.value_or("")}, sequence, step.attempt};
  }

  std::multimap<Key, Start> open_;
};

/// A start without its end would pass for an unfinished attempt.
void select_steps_whole(const replay::TraceSet& traces,
                        std::vector<const replay::EventType*>& types) {
  const auto of_step = [](const replay::EventType* type) {
    return type->name == "task:step" || type->name == "task:step_started";
  };
  if (std::erase_if(types, of_step) > 0)
    std::ranges::copy_if(traces.event_types(), std::back_inserter(types), of_step);
}

}  // namespace

Flaws read_activities(const replay::TraceSet& traces, replay::ReadOptions options,
                      ActivitySink& sink) {
  if (options.types) select_steps_whole(traces, *options.types);
  // Reading goes on past `to_ns` for as long as it takes to learn which attempts end.
  const std::uint64_t from_ns = options.from_ns;
  const std::uint64_t to_ns = std::exchange(options.to_ns, end_of_time);
  options.defer_damage = true;
  replay::Reader reader{traces, std::move(options)};

  Flaws flaws;
  FieldsByType<ActivityFields> fields_of{traces};
  OpenAttempts attempts;
  TraceEnds ends{traces};
  const auto end_traces_before = [&](std::uint64_t unix_ns) {
    while (const replay::Trace* trace = ends.next_before(unix_ns)) {
      attempts.give_up(*trace, sink);
      if (end_of(*trace) >= from_ns && end_of(*trace) < to_ns) sink.end_trace(*trace);
    }
  };

  while (const replay::Event* event = reader.next()) {
    end_traces_before(event->unix_ns());
    const bool selected = event->unix_ns() < to_ns;
    if (!selected && attempts.empty()) break;
    const ActivityFields& fields = fields_of[*event];
    Activity activity = fields.read(*event);
    if (activity.is_step()) attempts.close(activity, fields.sequence(*event));
    if (!selected) continue;
    if (fields.starts_step) {
      attempts.open(activity, fields.sequence(*event));
    } else {
      activity.duration_ns = checked_duration(fields.duration_ns, *event, flaws);
      sink.add(activity);
    }
  }
  end_traces_before(end_of_time);
  flaws.damage = reader.damage();
  return flaws;
}

}  // namespace perdure::detail
