#include "runtime/store/postgres/reading.hpp"

#include "runtime/store/sql_constants.hpp"
#include "schema/base/json_text.hpp"
#include "schema/base/text.hpp"

// Numbers are written into a query's text. Users' text is always a parameter.

namespace perdure::detail::pg {

namespace {

std::int64_t number_of(TaskKey task) { return static_cast<std::int64_t>(task); }

/// The end of a query on `perdure.tasks` that gives a page of those that match.
struct Selection {
  Selection(const TaskFilter& filter, const std::string& condition) {
    sql = concat("FROM perdure.tasks WHERE run > 0 AND key > ", number_of(filter.after), " AND ",
                 condition);
    for (bool first = true; const TaskStatus status : filter.statuses) {
      sql +=
          concat(std::exchange(first, false) ? " AND status IN (" : ", ", static_cast<int>(status));
    }
    if (!filter.statuses.empty()) sql += ')';
    if (!filter.name.empty()) sql += " AND name = " + bind(filter.name);
    if (!filter.queue.empty()) sql += " AND queue = " + bind(filter.queue);
    if (!filter.id_prefix.empty()) {
      const std::string prefix = bind(filter.id_prefix);
      // A range, so that the index serves it. No id is longer than 256 of the last code point.
      sql += concat(" AND id >= ", prefix, " AND id <= ", prefix, " || repeat(chr(1114111), 256)");
    }
    if (filter.submitted_since)
      sql += concat(" AND submitted_at >= ", unix_us(*filter.submitted_since));
    if (filter.submitted_before)
      sql += concat(" AND submitted_at < ", unix_us(*filter.submitted_before));
    sql += concat(" ORDER BY key LIMIT ", clamped(filter.limit));
  }

  std::string bind(std::string_view text) {
    parameters.push_back(text);
    return concat('$', parameters.size(), "::text");
  }

  std::string sql;
  Parameters parameters;
};

std::vector<TaskRecord> records(Link& link, const std::string& selection,
                                const Parameters& parameters) {
  const Rows rows = link.query(with_constants(R"(
    SELECT key, id, name, status, cookie, generation, queue, tenant, priority, start_at, deadline,
      parent_id, (SELECT worker_id FROM perdure.sessions s WHERE s.id = owner), build_id, run,
      first_sequence,
      (SELECT position + 1 FROM perdure.journal WHERE task = key ORDER BY position DESC LIMIT 1),
      snapshot_position, cancel_requested, crashes, submitted_at,
      CASE WHEN status <= @TaskStatus::paused THEN wake_at END, ended_at )") +
                                   selection,
                               parameters);
  std::vector<TaskRecord> tasks(static_cast<std::size_t>(rows.size()));
  for (int row = 0; TaskRecord & task : tasks) {
    SubmitOptions& options = task.options;
    rows.read(row++, task.key, task.id, task.name, task.status, task.cookie, task.generation,
              options.queue, options.queue_key, options.priority, options.start_at,
              options.deadline, task.parent, task.owner, task.build_id, task.run,
              task.first_sequence, task.entries, task.snapshot_position, task.cancel_requested,
              task.crashes, task.submitted_at, task.wake_at, task.ended_at);
  }
  return tasks;
}

/// The default value if the query finds nothing.
template <class Value>
Value one_value(Link& link, std::string_view query, TaskKey task) {
  auto values = link.query(concat(query, number_of(task))).column<Value>();
  return values.empty() ? Value{} : std::move(values.front());
}

}  // namespace

std::optional<TaskRecord> find(Link& link, std::string_view id) {
  auto tasks = records(link, "FROM perdure.tasks WHERE id = $1::text", {id});
  return tasks.empty() ? std::nullopt : std::optional{std::move(tasks.front())};
}

std::vector<TaskRecord> list(Link& link, const TaskFilter& filter) {
  std::string bounds = "true";
  if (filter.submitted_since || filter.submitted_before) {
    std::int64_t low = 0;
    std::int64_t high = 0;
    link.query(concat("SELECT * FROM perdure.keys_submitted(", number_of(filter.after), ", ",
                      unix_us(filter.submitted_since.value_or(TimePoint::min())), ", ",
                      unix_us(filter.submitted_before.value_or(TimePoint::max())), ")"))
        .read(0, low, high);
    bounds = concat("key BETWEEN ", low, " AND ", high);
  }
  const Selection selection{filter, bounds};
  return records(link, selection.sql, selection.parameters);
}

std::vector<TaskKey> settled_among(Link& link, std::span<const TaskKey> tasks) {
  const std::string keys = ascii_json(Json(tasks));
  return link
      .query(with_constants(R"(SELECT k FROM unnest(perdure.bigints($1::text::jsonb)) k
                WHERE (SELECT status <= @TaskStatus::paused FROM perdure.tasks WHERE key = k)
                  IS NOT TRUE)"),
             {keys})
      .column<TaskKey>();
}

std::vector<TaskKey> ended_before(Link& link, TimePoint before, const TaskFilter& filter) {
  const Selection selection{filter, concat("ended_at < ", unix_us(before))};
  return link.query("SELECT key " + selection.sql, selection.parameters).column<TaskKey>();
}

std::string read_input(Link& link, TaskKey task) {
  return one_value<std::string>(link, "SELECT input FROM perdure.payloads WHERE task = ", task);
}

std::optional<Standing> read_standing(Link& link, TaskKey task) {
  const Rows rows = link.query(concat(
      "SELECT status, result FROM perdure.tasks JOIN perdure.payloads ON task = key WHERE key = ",
      number_of(task)));
  if (rows.size() == 0) return std::nullopt;
  Standing standing;
  rows.read(0, standing.status, standing.result);
  return standing;
}

std::uint32_t read_crashes(Link& link, TaskKey task) {
  return one_value<std::uint32_t>(link, "SELECT crashes FROM perdure.tasks WHERE key = ", task);
}

std::vector<Entry> read_journal(Link& link, TaskKey task, std::uint64_t from) {
  constexpr std::size_t page_bytes = std::size_t{16} << 20;
  const Rows rows = link.query(concat(
      R"(SELECT position, kind, sequence, at, name, payload FROM (
           SELECT *, sum(length(payload)) OVER (ORDER BY position) - length(payload) AS before
           FROM (SELECT * FROM perdure.journal WHERE task = )",
      number_of(task), " AND position >= ", clamped(from),
      " ORDER BY position LIMIT 1000) page) sized WHERE before < ", page_bytes,
      " ORDER BY position"));
  std::vector<Entry> entries(static_cast<std::size_t>(rows.size()));
  for (int row = 0; Entry & entry : entries) {
    rows.read(row++, entry.position, entry.kind, entry.sequence, entry.at, entry.name,
              entry.payload);
    if (entry.position != from++) {
      fail(Errc::corrupt, "the journal of task ", number_of(task), " lacks entry ", from - 1);
    }
  }
  return entries;
}

std::optional<StoredSnapshot> read_snapshot(Link& link, TaskKey task) {
  const Rows rows = link.query(concat(
      R"(SELECT snapshot_build_id, snapshot_position, progress, image
         FROM perdure.snapshots JOIN perdure.tasks ON key = task WHERE task = )",
      number_of(task)));
  if (rows.size() == 0) return std::nullopt;
  StoredSnapshot snapshot;
  rows.read(0, snapshot.build_id, snapshot.position, snapshot.progress, snapshot.image);
  return snapshot;
}

Inbox read_inbox(Link& link, TaskKey task, std::uint64_t after, std::uint32_t limit) {
  const Rows rows = link.query(
      concat(with_constants(R"(SELECT inbox_version, cancel_requested, status = @TaskStatus::paused,
           number, kind, m.name, sequence, payload, sent_at
         FROM perdure.tasks LEFT JOIN LATERAL (
           SELECT * FROM perdure.messages WHERE task = key AND number > )"),
             clamped(after), " ORDER BY number LIMIT ", limit,
             ") m ON true WHERE key = ", number_of(task), " ORDER BY number"));
  Inbox inbox;
  for (int row = 0; row < rows.size(); ++row) {
    Message message;
    rows.read(row, inbox.version, inbox.cancel_requested, inbox.paused, message.number,
              message.kind, message.name, message.sequence, message.payload, message.sent_at);
    if (message.number != 0) inbox.messages.push_back(std::move(message));
  }
  return inbox;
}

std::map<std::string, std::string> read_published(Link& link, TaskKey task,
                                                  std::optional<std::string_view> name) {
  const Rows rows =
      link.query(concat("SELECT name, value FROM perdure.published WHERE task = ", number_of(task),
                        name ? " AND name = $1::text" : ""),
                 name ? Parameters{*name} : Parameters{});
  std::map<std::string, std::string> values;
  for (int row = 0; row < rows.size(); ++row)
    values.emplace(rows.bytes(row, 0), rows.bytes(row, 1));
  return values;
}

std::vector<QueueRecord> queues(Link& link) {
  const Rows rows = link.query(with_constants(R"(
    SELECT name, concurrency, concurrency_per_worker, concurrency_per_key, starts, per, paused,
      pending, started
    FROM (SELECT * FROM perdure.queues WHERE paused
          OR concurrency + concurrency_per_worker + concurrency_per_key + starts > 0) q
    FULL JOIN (
      SELECT queue AS name, count(*) FILTER (WHERE NOT started) AS pending,
        count(*) FILTER (WHERE started) AS started
      FROM perdure.tasks WHERE run > 0 AND status < @TaskStatus::succeeded
      GROUP BY queue) t USING (name)
    ORDER BY name)"));
  std::vector<QueueRecord> found(static_cast<std::size_t>(rows.size()));
  for (int row = 0; QueueRecord & queue : found) {
    QueueLimits& limits = queue.limits;
    rows.read(row++, queue.name, limits.concurrency, limits.concurrency_per_worker,
              limits.concurrency_per_key, limits.starts, limits.per, queue.paused, queue.pending,
              queue.started);
  }
  return found;
}

std::vector<BuildRecord> builds(Link& link) {
  const Rows rows = link.query(
      "SELECT build_id, count(*) FROM perdure.tasks WHERE started GROUP BY 1 ORDER BY 1");
  std::vector<BuildRecord> found(static_cast<std::size_t>(rows.size()));
  for (int row = 0; BuildRecord & build : found) rows.read(row++, build.build_id, build.tasks);
  return found;
}

}  // namespace perdure::detail::pg
