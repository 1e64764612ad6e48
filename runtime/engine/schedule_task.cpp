// Stores hold this task's journals, so what it asks for, and in which order, is a format.

#include "runtime/engine/schedule_task.hpp"

#include <cctz/time_zone.h>

#include "runtime/engine/engine.hpp"
#include "runtime/schedule/cron.hpp"
#include "runtime/store/payload.hpp"
#include "runtime/store/rules.hpp"
#include "schema/base/text.hpp"

namespace perdure {

NLOHMANN_JSON_SERIALIZE_ENUM(Schedule::Overlap, {{Schedule::Overlap::skip, "skip"},
                                                 {Schedule::Overlap::delay, "delay"},
                                                 {Schedule::Overlap::allow, "allow"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Schedule::Missed, {{Schedule::Missed::latest, "latest"},
                                                {Schedule::Missed::all, "all"},
                                                {Schedule::Missed::skip, "skip"}})

namespace detail {

/// A task's input as it is stored, which a schedule passes on unread.
struct StoredInput {
  const Json& json;
};

template <>
struct Codec<StoredInput> {
  static Json write(const StoredInput& input) { return input.json; }
};

namespace {

constexpr std::string_view schedule_id_prefix = "perdure.schedule/";
constexpr std::string_view change_signal = "set";
/// As `Schedule::Missed::skip` says.
constexpr Duration most_lateness = std::chrono::minutes{1};

/// What a schedule is to do. One that was removed has no `cron`.
struct Timetable {
  std::string cron;
  std::string time_zone;
  Schedule::Overlap overlap{};
  Schedule::Missed missed{};
  std::string queue;
  std::string key;
  std::int32_t priority = 0;
  std::string task;
  Json input;
  /// When this was asked for. A new timetable has no ticks before then.
  std::int64_t set_at_us = 0;

  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Timetable, cron, time_zone, overlap, missed, queue, key, priority,
                                 task, input, set_at_us)
};

struct ScheduleState {
  Timetable timetable;
  /// No tick up to this time is still to fire.
  std::int64_t done_until_us = 0;

  NLOHMANN_DEFINE_TYPE_INTRUSIVE(ScheduleState, timetable, done_until_us)
};

struct Tick {
  std::int64_t at_us = 0;
  std::string utc;
  /// The next one has passed too, so it was missed rather than overlapped.
  bool is_backlog = false;

  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Tick, at_us, utc, is_backlog)
};

/// A step, since workers may differ in their time zone rules.
Tick next_tick(const ScheduleState& state, TimePoint now) {
  const Timetable& timetable = state.timetable;
  const Cron cron{timetable.cron, timetable.time_zone};
  TimePoint after{Duration{state.done_until_us}};
  if (timetable.missed == Schedule::Missed::skip) after = std::max(after, now - most_lateness);
  TimePoint tick = cron.next_after(after);
  if (timetable.missed != Schedule::Missed::all && tick <= now) tick = cron.last_at_or_before(now);
  tick = std::min(tick, TimePoint{longest_duration});
  return {unix_us(tick), cctz::format("%Y-%m-%dT%H:%M:%SZ", tick, cctz::utc_time_zone()),
          cron.next_after(tick) <= now};
}

void adopt(ScheduleState& state, Timetable timetable) {
  // A service sets its schedules at each start, which must not forget the ticks that it missed.
  if (timetable.cron != state.timetable.cron || timetable.time_zone != state.timetable.time_zone) {
    state.done_until_us = std::max(state.done_until_us, timetable.set_at_us);
  }
  state.timetable = std::move(timetable);
}

void fire(Context& ctx, ScheduleState& state, const Tick& tick) {
  const Timetable& timetable = state.timetable;
  state.done_until_us = tick.at_us;
  Child<> child = ctx.spawn({.id = ctx.id().substr(schedule_id_prefix.size()) + '@' + tick.utc,
                             .submit = {.queue = timetable.queue,
                                        .queue_key = timetable.key,
                                        .priority = timetable.priority},
                             .hide_arguments = true,
                             .arguments_may_change = true},
                            timetable.task, StoredInput{timetable.input});
  try {
    if (timetable.overlap == Schedule::Overlap::allow) return child.detach();
    child.get();
  } catch (const Error& error) {
    if (ctx.cancelled()) throw;
    // A task that ran has its own record of how it ended.
    if (error.code() == Errc::conflict || error.code() == Errc::unknown_task) ctx.log(error.what());
  }
  if (timetable.overlap == Schedule::Overlap::skip && !tick.is_backlog) {
    state.done_until_us = unix_us(ctx.now());
  }
}

void run_schedule(Context& ctx, std::optional<ScheduleState> given) {
  ScheduleState state = std::move(given).value_or(ScheduleState{});
  const Future<Timetable> change = ctx.start_receive<Timetable>(change_signal);
  if (state.timetable.cron.empty()) {
    adopt(state, change.get());
    ctx.continue_as_new(state);
  }

  const TimePoint now = ctx.now();
  const Tick tick = ctx.step({.name = "next tick",
                              .retry = {.max_attempts = 0},
                              .hide_arguments = true,
                              .arguments_may_change = true},
                             next_tick, state, now);
  const TimePoint at{Duration{tick.at_us}};
  // A change that is waiting comes first, so that a removed schedule fires nothing that it missed.
  const Future<> due = ctx.timer(at);
  if (ctx.wait_any(change, due) == 0) {
    adopt(state, change.get());
  } else if (at <= now || ctx.now() < at + std::chrono::seconds{1}) {
    fire(ctx, state, tick);
  }
  // Otherwise it woke late, and the next run applies the rule for missed ticks.
  ctx.continue_as_new(state);
}

std::string schedule_id(std::string_view schedule_name) {
  constexpr std::size_t tick_suffix_bytes = 21;
  check_name(schedule_name, "a schedule's name");
  if (schedule_name.size() + tick_suffix_bytes > max_name_bytes) {
    fail(Errc::limit_exceeded, "a schedule's name has at most ", max_name_bytes - tick_suffix_bytes,
         " bytes");
  }
  return concat(schedule_id_prefix, schedule_name);
}

void send(Engine& engine, const std::string& id, Timetable timetable) {
  timetable.set_at_us = unix_us(engine.environment().wall());
  engine.ask(Signal{id, std::string{change_signal}, encode(timetable)});
}

}  // namespace

Definition schedule_task() { return make_definition(run_schedule); }

void put_schedule(Engine& engine, std::string_view schedule_name, const Schedule& when,
                  std::string_view name, const std::string& input) {
  const std::string id = schedule_id(schedule_name);
  static_cast<void>(Cron{when.cron, when.time_zone});
  check_submission({id, std::string{name}, {}, 0, {when.queue, when.queue_key}});
  if (engine.definition(name) == nullptr) {
    const auto defined = engine.with_store([](Connection& store) { return store.definitions(); });
    if (!std::ranges::binary_search(defined, name)) throw unknown_name(name, defined);
  }
  engine.ask(Submission{.id = id,
                        .name = std::string{schedule_task_name},
                        .input = "null",
                        .cookie = engine.environment().cookie(id),
                        .options = {.queue = std::string{schedule_task_name}},
                        .check_name = false});
  send(engine, id,
       {when.cron, when.time_zone, when.overlap, when.missed, when.queue, when.queue_key,
        when.priority, std::string{name}, parse_json(input)});
}

void remove_schedule(Engine& engine, std::string_view schedule_name) {
  explaining(
      [&] {
        const std::string id = schedule_id(schedule_name);
        if (engine.with_store([&](Connection& store) { return store.find(id); }))
          send(engine, id, {});
      },
      "cannot remove schedule `", schedule_name.substr(0, max_name_bytes), "`");
}

}  // namespace detail

}  // namespace perdure
