#include <perdure/postgres.hpp>

#include <algorithm>
#include <mutex>

#include "runtime/store/connection.hpp"
#include "runtime/store/postgres/appending.hpp"
#include "runtime/store/postgres/encoding.hpp"
#include "runtime/store/postgres/membership.hpp"
#include "runtime/store/postgres/reading.hpp"
#include "runtime/store/rules.hpp"
#include "schema/base/random_word.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::pg {

namespace {

constexpr std::size_t tasks_per_prune = 500;

class PostgresConnection final : public Connection {
 public:
  PostgresConnection(const std::string& url, const PostgresOptions& options)
      : link_(url, options) {}

  ~PostgresConnection() override {
    // Otherwise the row has to stay: it holds a lease, or keeps a late statement from applying.
    if (session_.acknowledged + session_.epoch == 0 || member_ || !link_.unbroken()) return;
    try {
      link_.run("close", session_.sign({{"sync", false}}));
    } catch (const Error&) {
      return;  // A later join deletes it.
    }
  }

  Committed commit(const Batch& batch) override {
    const std::lock_guard lock{mutex_};
    session_.now = batch.now;
    return append(batch) ? Committed{} : commit_any(batch);
  }

  std::optional<TaskRecord> find(std::string_view id) override { return locked(pg::find, id); }
  std::vector<TaskRecord> list(const TaskFilter& filter) override {
    return locked(pg::list, filter);
  }
  std::vector<TaskKey> settled_among(std::span<const TaskKey> tasks) override {
    return locked(pg::settled_among, tasks);
  }
  std::string read_input(TaskKey task) override { return locked(pg::read_input, task); }
  std::optional<Standing> read_standing(TaskKey task) override {
    return locked(pg::read_standing, task);
  }
  std::vector<Entry> read_journal(TaskKey task, std::uint64_t from) override {
    return locked(pg::read_journal, task, from);
  }
  std::optional<StoredSnapshot> read_snapshot(TaskKey task) override {
    return locked(pg::read_snapshot, task);
  }
  Inbox read_inbox(TaskKey task, std::uint64_t after, std::uint32_t limit) override {
    return locked(pg::read_inbox, task, after, limit);
  }
  std::map<std::string, std::string> read_published(TaskKey task,
                                                    std::optional<std::string_view> name) override {
    return locked(pg::read_published, task, name);
  }
  std::vector<QueueRecord> queues() override { return locked(pg::queues); }
  std::vector<BuildRecord> builds() override { return locked(pg::builds); }
  std::vector<std::string> definitions() override {
    const std::lock_guard lock{mutex_};
    return read_definitions();
  }

  std::uint64_t prune(TimePoint before, const TaskFilter& filter) override {
    TaskFilter page{.statuses = filter.statuses,
                    .name = filter.name,
                    .queue = filter.queue,
                    .id_prefix = filter.id_prefix,
                    .limit = tasks_per_prune};
    for (std::uint64_t pruned = 0;;) {
      const std::lock_guard lock{mutex_};
      const std::vector<TaskKey> keys = ended_before(link_, before, page);
      if (keys.empty()) {
        link_.run("sweep", session_.sign({}));
        return pruned;
      }
      pruned += link_.run("prune", session_.sign({{"keys", keys}, {"before", unix_us(before)}}))
                    .json.get<std::uint64_t>();
      page.after = keys.back();
    }
  }

  void limit_queue(std::string_view queue, const QueueLimits& limits) override {
    set_queue({{"name", queue},
               {"concurrency", limits.concurrency},
               {"concurrency_per_worker", limits.concurrency_per_worker},
               {"concurrency_per_key", limits.concurrency_per_key},
               {"starts", limits.starts},
               {"per", limits.per.count()}});
  }
  void pause_queue(std::string_view queue, bool paused) override {
    set_queue({{"name", queue}, {"paused", paused}});
  }

  void join(const Worker& worker) override {
    const std::lock_guard lock{mutex_};
    member_.emplace(link_, session_, worker);
  }

  Poll poll(TimePoint now, std::size_t max_claims) override {
    const std::lock_guard lock{mutex_};
    session_.now = now;
    return member().poll(max_claims);
  }

  Wakeup wakeup() override {
    const std::lock_guard lock{mutex_};
    return {link_.descriptor(),
            std::min(link_.options().poll_interval, member().worker().lease / 4)};
  }

  void record_crash(const Crash& crash) override {
    const std::lock_guard lock{mutex_};
    link_.run("crash",
              session_.sign({{"task", crash.lease.task},
                             {"generation", clamped(crash.lease.generation)},
                             {"distrust_snapshot", crash.distrust_snapshot},
                             {"limit", crash.limit}}),
              crashed_result(crash, read_crashes(link_, crash.lease.task) + 1));
  }

  void leave() override {
    const std::lock_guard lock{mutex_};
    if (member_) member_->leave();
    member_.reset();
  }

 private:
  template <class Read, class... Arguments>
  std::invoke_result_t<Read, Link&, const Arguments&...> locked(Read read,
                                                                const Arguments&... arguments) {
    const std::lock_guard lock{mutex_};
    return read(link_, arguments...);
  }

  Membership& member() {
    if (!member_) fail(Errc::invalid_state, "this connection has not joined the store as a worker");
    return *member_;
  }

  std::vector<std::string> read_definitions() {
    return link_.query(definitions_query).column<std::string>();
  }

  void set_queue(const Json& columns) {
    const std::lock_guard lock{mutex_};
    link_.run("queue", session_.sign(columns));
  }

  /// Returns false if the batch is not of the plainest kind, and so is not committed yet.
  bool append(const Batch& batch) {
    if (!member_ || unanswered_) return false;
    const auto statement = append_statement(batch, last_batch_ + 1, session_, *member_);
    try {
      if (!statement || !link_.ask(*statement)) return false;
    } catch (const Error&) {
      ++last_batch_;
      unanswered_ = EncodedBatch{batch}.fingerprint();
      throw;
    }
    session_.acknowledged = ++last_batch_;
    member_->follow(batch, {});
    return true;
  }

  Committed commit_any(const Batch& batch) {
    const EncodedBatch encoded{batch};
    // A caller that has given up on a batch must not get its replies for the next.
    if (!unanswered_ || *unanswered_ != encoded.fingerprint()) ++last_batch_;
    if (member_) member_->expect(batch);
    try {
      const Json answer = send(encoded);
      std::optional<std::vector<std::string>> names;
      Committed committed = encoded.decode(answer, [&] {
        if (!names) names = read_definitions();
        return *names;
      });
      session_.acknowledged = last_batch_;
      unanswered_.reset();
      if (member_) member_->follow(batch, encoded.refused(answer));
      return committed;
    } catch (const Error& error) {
      unanswered_ = encoded.fingerprint();
      if (member_ && error.code() != Errc::unavailable) member_->expect({});
      throw;
    }
  }

  Json send(const EncodedBatch& encoded) {
    Json args = encoded.args;
    args["batch"] = last_batch_;
    for (const std::string& name : encoded.spawned_names) {
      // No definition is ever removed, so only a name that the worker lacks can be unknown.
      if (member_ && std::ranges::count(member_->worker().names, name) != 0) continue;
      args["unborn"][name] = unborn_result(unknown_name(name, read_definitions()));
    }
    for (std::size_t number = 0; const std::string_view payload : encoded.staged) {
      link_.run("stage", session_.sign({{"batch", last_batch_}, {"number", ++number}}), payload);
      args["staged"] = true;
    }
    return link_.run("commit", session_.sign(std::move(args)), encoded.blob).json;
  }

  std::mutex mutex_;
  Link link_;
  Session session_{.id = static_cast<std::int64_t>(random_word() >> 1)};
  std::int64_t last_batch_ = 0;
  /// The fingerprint of the last batch, if its commit threw.
  std::optional<std::size_t> unanswered_;
  std::optional<Membership> member_;
};

}  // namespace

}  // namespace perdure::detail::pg

namespace perdure {

Store postgres(std::string_view url, const PostgresOptions& options) {
  return detail::Connection::store([url = std::string{url}, options] {
    return std::make_shared<detail::pg::PostgresConnection>(url, options);
  });
}

}  // namespace perdure
