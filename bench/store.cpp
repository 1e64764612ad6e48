// bench-store [--large] [sqlite] [postgres]
//
// Each operation of a store among 100,000 tasks, or a million, beside the same among 10,000.

#include <fmt/core.h>

#include <functional>
#include <string>

#include "bench/ground.hpp"
#include "bench/stopwatch.hpp"
#include "bench/table.hpp"
#include "runtime/store/connection.hpp"

namespace {

using namespace perdure;
using namespace perdure::bench;
using namespace perdure::detail;
using namespace std::chrono_literals;

constexpr TimePoint epoch{1'700'000'000s};

Submission job(const std::string& id, const SubmitOptions& options = {}, const char* name = "job") {
  return {id, name, R"({"order":17})", 7, options, false};
}

/// A store whose tasks wait in equal numbers for each reason that there is.
class Backlog {
 public:
  Backlog(Ground& ground, int tasks) : tasks_(tasks) {
    const std::string database = ground.new_database();
    store_ = Connection::open(ground.store(database));
    store_->join({"worker", "build", {"job", "rare"}});
    store_->limit_queue("limited", {.concurrency = 1});
    store_->limit_queue("keyed", {.concurrency_per_key = 1});
    store_->pause_queue("paused", true);
    for (int first = 0; first < tasks; first += 1000) {
      Batch batch{.now = time_of(first), .sync = false};
      for (int i = first; i < first + 1000; ++i) batch.requests.emplace_back(waiting(i));
      store_->commit(batch);
      batch.requests.clear();
      for (const Claim& claim : store_->poll(now_, 1000).claims) {
        batch.writes.push_back({.lease = claim.lease, .then = Release{}});
      }
      store_->commit(batch);
    }
    store_->commit({now_, {job("sleeper", {"rare"}, "rare")}});
    commit({.lease = claim(), .then = Release{}});
    ground.settle(database);
  }

  void poll() { store_->poll(now_, 10); }
  /// A worker that had no room polls again, which takes a fresh look.
  void look() {
    store_->poll(now_, 0);
    poll();
  }
  void run_task() {
    request(job("new-" + std::to_string(++made_), {"keyed", "free"}));
    commit({.lease = claim(), .then = Conclusion{TaskStatus::succeeded, "1"}});
  }
  void wake() {
    request(Signal{"sleeper", "go", "1"});
    ++signals_;
    commit({.lease = claim(), .consumed = {signals_}, .then = Release{std::nullopt, signals_}});
  }
  void list(const TaskFilter& filter) {
    require(!store_->list(filter).empty(), "nothing was listed");
  }
  [[nodiscard]] TimePoint middle() const { return time_of(tasks_ / 2); }

 private:
  static TimePoint time_of(int index) { return epoch + 1us * index; }

  [[nodiscard]] Submission waiting(int index) const {
    const std::string id = "order-" + std::to_string(index);
    const SubmitOptions options[] = {{"limited"},
                                     {"paused"},
                                     {"keyed", "one"},
                                     {"keyed", std::to_string(index / 16)},
                                     {.start_at = now_ + 24h, .deadline = now_ + 48h},
                                     {},
                                     {}};
    return index % 8 == 7 ? job(id, {.queue_key = id}, "undefined") : job(id, options[index % 8]);
  }

  Lease claim() { return store_->poll(now_, 10).claims.at(0).lease; }
  void request(const Request& one) { store_->commit({now_, {one}, {}, false}); }
  void commit(const TaskWrite& write) { store_->commit({now_, {}, {write}, false}); }

  std::shared_ptr<Connection> store_;
  int tasks_;
  TimePoint now_ = epoch + 1h;
  int made_ = 0;
  std::uint64_t signals_ = 0;
};

void measure_growth(Table& table, Ground::Kind kind) {
  Ground ground{kind};
  const int tasks = 100'000 * table.scale();
  Backlog small{ground, 10'000};
  Backlog large{ground, tasks};
  const auto both = [&](const char* what, const std::function<void(Backlog&)>& work) {
    const auto seconds = [&](Backlog& store) {
      constexpr int repeats = 10;
      Stopwatch watch;
      for (int i = 0; i < repeats; ++i) work(store);
      return watch.lap() / repeats;
    };
    table.compare({fmt::format("{}, {} tasks: {}", ground.name(), tasks, what), "10,000", {}, 15},
                  [&] {
                    return Round{seconds(large), seconds(small)};
                  });
  };
  const auto listing = [&](const char* what, const TaskFilter& filter) {
    both(what, [&](Backlog& store) { store.list(filter); });
  };
  both("an idle poll", &Backlog::poll);
  both("two polls that look", &Backlog::look);
  both("submit, claim and end, unsynced", &Backlog::run_task);
  both("signal, claim and release, unsynced", &Backlog::wake);
  listing("list", {});
  listing("list by status", {.statuses = {TaskStatus::succeeded, TaskStatus::failed}});
  listing("list by name", {.name = "rare"});
  listing("list by queue", {.queue = "rare"});
  listing("list by a rare prefix", {.id_prefix = "new-"});
  listing("list by a common prefix", {.id_prefix = "order-"});
  both("list since a time",
       [](Backlog& store) { store.list({.submitted_since = store.middle()}); });
  listing("list before a time", {.submitted_before = epoch + 1us, .after = TaskKey{950}});
}

}  // namespace

int main(int argc, char** argv) {
  Table table{argc, argv};
  if (table.wants_sized("sqlite")) measure_growth(table, Ground::Kind::sqlite);
  if (table.wants_sized("postgres")) measure_growth(table, Ground::Kind::postgres);
}
