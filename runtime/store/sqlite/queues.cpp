#include "runtime/store/sqlite/queues.hpp"

#include "runtime/store/flow.hpp"

namespace perdure::detail::sqlite_store {

namespace {

constexpr std::string_view queue_is_used =
    "concurrency OR concurrency_per_worker OR concurrency_per_key OR starts OR paused OR pending"
    " OR started";

void ensure_queue(Database& db, std::string_view queue) {
  db.execute("INSERT OR IGNORE INTO queues (name) VALUES (?)", queue);
}

bool is_saturated(Database& db, std::string_view queue, std::string_view key) {
  return db.exists(
      "SELECT 1 FROM queues JOIN queue_keys ON queue = name"
      " WHERE name = ? AND key = ? AND concurrency_per_key BETWEEN 1 AND queue_keys.started",
      queue, key);
}

/// The place at the back of the line of keys.
std::int64_t take_turn(Database& db, std::string_view queue) {
  db.execute("UPDATE queues SET turns = turns + 1 WHERE name = ?", queue);
  return db.value<std::int64_t>("SELECT turns FROM queues WHERE name = ?", queue).value_or(0);
}

void count_in_key(Database& db, std::string_view queue, std::string_view key, int change) {
  db.execute(
      "INSERT INTO queue_keys VALUES (?1, ?2, ?3)"
      " ON CONFLICT (queue, key) DO UPDATE SET started = started + ?3",
      queue, key, change);
  if (change < 0) {
    db.execute("DELETE FROM queue_keys WHERE queue = ? AND key = ? AND started = 0", queue, key);
  }
  db.execute("UPDATE lanes SET saturated = ?3 WHERE queue = ?1 AND key = ?2 AND saturated != ?3",
             queue, key, is_saturated(db, queue, key));
}

void refresh_lane(Database& db, std::string_view queue, std::string_view key,
                  std::string_view name) {
  StartCandidate first;
  if (!db.query("SELECT key, priority FROM tasks INDEXED BY tasks_ready"
                " WHERE status = @TaskStatus::pending AND due IS NULL"
                " AND queue = ? AND queue_key = ? AND name = ? ORDER BY priority DESC, key LIMIT 1",
                queue, key, name)
           .next(first.task, first.priority)) {
    db.execute("DELETE FROM lanes WHERE queue = ? AND key = ? AND name = ?", queue, key, name);
    return;
  }
  const auto named = db.value<TaskKey>(
      "SELECT task FROM lanes WHERE queue = ? AND key = ? AND name = ?", queue, key, name);
  if (named == first.task) return;
  if (named) {
    db.execute("UPDATE lanes SET task = ?, priority = ? WHERE queue = ? AND key = ? AND name = ?",
               first.task, first.priority, queue, key, name);
    return;
  }
  const auto turn =
      db.value<std::int64_t>("SELECT turn FROM lanes WHERE queue = ? AND key = ?", queue, key);
  db.execute("INSERT INTO lanes VALUES (?, ?, ?, ?, ?, ?, ?)", queue, key, name, first.task,
             first.priority, turn ? *turn : take_turn(db, queue), is_saturated(db, queue, key));
}

std::int64_t last_start_number(Database& db, std::string_view queue) {
  return db.value<std::int64_t>("SELECT max(number) FROM recent_starts WHERE queue = ?", queue)
      .value_or(0);
}

}  // namespace

QueueRow load_queue(Database& db, std::string_view name) {
  QueueRow queue;
  queue.name = name;
  QueueLimits& limits = queue.limits;
  db.query(
        "SELECT concurrency, concurrency_per_worker, concurrency_per_key, starts, per, paused,"
        " pending, started, served FROM queues WHERE name = ?",
        name)
      .next(limits.concurrency, limits.concurrency_per_worker, limits.concurrency_per_key,
            limits.starts, limits.per, queue.paused, queue.pending, queue.started, queue.served);
  return queue;
}

std::vector<QueueRecord> queues_in_use(Database& db) {
  std::vector<QueueRecord> queues;
  const auto sql = std::string{"SELECT name FROM queues WHERE "}.append(queue_is_used);
  for (const auto& name : db.column<std::string>(sql + " ORDER BY name")) {
    queues.push_back(load_queue(db, name));
  }
  return queues;
}

void drop_unused_queues(Database& db) {
  db.execute(std::string{"DELETE FROM queues WHERE NOT ("}.append(queue_is_used) + ")");
}

void set_limits(Database& db, std::string_view queue, const QueueLimits& limits) {
  const QueueLimits before = load_queue(db, queue).limits;
  ensure_queue(db, queue);
  db.execute(
      "UPDATE queues SET concurrency = ?, concurrency_per_worker = ?, concurrency_per_key = ?,"
      " starts = ?, per = ? WHERE name = ?",
      limits.concurrency, limits.concurrency_per_worker, limits.concurrency_per_key, limits.starts,
      limits.per, queue);
  if (limits.starts == 0) db.execute("DELETE FROM recent_starts WHERE queue = ?", queue);
  if (limits.concurrency_per_key != before.concurrency_per_key) {
    db.execute(
        "UPDATE lanes SET saturated = NOT saturated WHERE queue = ?1 AND saturated != EXISTS"
        " (SELECT 1 FROM queue_keys"
        "  WHERE queue = ?1 AND key = lanes.key AND ?2 BETWEEN 1 AND started)",
        queue, limits.concurrency_per_key);
  }
}

void set_paused(Database& db, std::string_view queue, bool paused) {
  ensure_queue(db, queue);
  db.execute("UPDATE queues SET paused = ? WHERE name = ?", paused, queue);
}

void account_for(Database& db, const TaskState& before, const TaskRow& task) {
  const SubmitOptions& options = task.options;
  const int pending = int{task.is_unstarted()} - int{before.is_unstarted()};
  const int started = int{task.started} - int{before.started};
  if (pending != 0 || started != 0) {
    db.execute(
        "INSERT INTO queues (name, pending, started) VALUES (?1, ?2, ?3)"
        " ON CONFLICT (name) DO UPDATE SET pending = pending + ?2, started = started + ?3",
        options.queue, pending, started);
  }
  if (task.is_ready() != before.is_ready())
    refresh_lane(db, options.queue, options.queue_key, task.name);
  if (started != 0) count_in_key(db, options.queue, options.queue_key, started);
}

std::uint64_t held_under_limit(Database& db, const QueueRow& queue) {
  if (queue.limits.concurrency_per_worker == 0) return 0;
  return db
      .value<std::uint64_t>(
          "SELECT count(*) FROM tasks INDEXED BY tasks_held WHERE held AND queue = ?", queue.name)
      .value_or(0);
}

TimePoint next_start_at(Database& db, const QueueRow& queue) {
  if (queue.limits.starts == 0) return TimePoint::min();
  const auto earliest =
      db.value<TimePoint>("SELECT at FROM recent_starts WHERE queue = ? AND number = ?", queue.name,
                          last_start_number(db, queue.name) - queue.limits.starts + 1);
  return earliest ? rate_opens_at(queue.limits, *earliest) : TimePoint::min();
}

void record_start(Database& db, const QueueRow& queue, std::string_view key, TimePoint now,
                  std::int64_t served) {
  db.execute("UPDATE queues SET served = ? WHERE name = ?", served, queue.name);
  db.execute("UPDATE lanes SET turn = ? WHERE queue = ? AND key = ?", take_turn(db, queue.name),
             queue.name, key);
  if (queue.limits.starts == 0) return;
  const std::int64_t number = last_start_number(db, queue.name) + 1;
  db.execute("INSERT INTO recent_starts VALUES (?, ?, ?)", queue.name, number, now);
  db.execute("DELETE FROM recent_starts WHERE queue = ? AND number <= ?", queue.name,
             number - queue.limits.starts);
}

}  // namespace perdure::detail::sqlite_store
