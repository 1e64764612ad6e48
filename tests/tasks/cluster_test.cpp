// Several workers on one PostgreSQL database.

#include <csignal>
#include <cstdlib>
#include <random>
#include <set>
#include <utility>

#include "tests/postgres/proxy.hpp"
#include "tests/tasks/workers.hpp"

namespace perdure::test {

namespace {

int setting(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoi(text) : otherwise;
}

/// How many results were recorded by an older owner than the result before, or a second time.
int stale_writes(detail::Connection& store, const std::string& id) {
  int stale = 0;
  std::uint64_t generation = 0;
  std::set<std::uint64_t> finished;
  for (const detail::Entry& entry : journal_of(store, id)) {
    if (entry.kind != detail::EntryKind::step_succeeded) continue;
    const auto writer = nlohmann::json::parse(entry.payload).at(1).get<std::uint64_t>();
    stale += writer < std::exchange(generation, writer) || !finished.insert(entry.sequence).second
                 ? 1
                 : 0;
  }
  return stale;
}

/// By the tasks' own journaled clocks.
int most_at_once(Runtime& client, int tasks) {
  std::multimap<std::int64_t, int> changes;
  for (int n = 0; n < tasks; ++n) {
    if (!Load::is_limited(n)) continue;
    changes.emplace(client.handle(Load::id(n)).published<std::int64_t>("began").value(), 1);
    changes.emplace(client.handle(Load::id(n)).published<std::int64_t>("ended").value(), -1);
  }
  int now = 0;
  int most = 0;
  for (const auto& [time, change] : changes) most = std::max(most, now += change);
  return most;
}

}  // namespace

TEST_CASE("a draining worker hands its tasks to another of its build at once", "[cluster]") {
  Site site{fresh_postgres_url()};
  const auto task = site.client.submit<int>("aged", "a", 5);
  const Texts long_lease{"100000000", "3600000"};
  const auto first = site.worker("GNU", long_lease);
  await_line(*first, "log a counted");
  const auto other_build = site.worker("Clang", long_lease);
  const auto same_build = site.worker("GNU", long_lease);
  await_line(*other_build, "started");
  await_line(*same_build, "started");
  ::kill(first->pid(), SIGTERM);
  CHECK(first->wait().status == 0);
  site.client.signal("a", "go", 1);
  REQUIRE(task.wait_for(1min));
  CHECK(task.get() == 6);
  CHECK(count_lines(same_build->output_so_far(), "recovered_from_snapshot a") == 1);
  CHECK(count_lines(other_build->output_so_far(), "recovered") == 0);
}

TEST_CASE("each tick of a schedule fires once among several workers", "[cluster]") {
  Site site{fresh_postgres_url()};
  const std::array workers{site.worker(), site.worker(), site.worker("Clang")};
  for (const auto& worker : workers) await_line(*worker, "started");
  for (int again = 0; again < 3; ++again) {
    site.client.schedule("s",
                         {.cron = "* * * * * *",
                          .overlap = Schedule::Overlap::allow,
                          .missed = Schedule::Missed::all},
                         "misbehaves", "not at all");
  }
  eventually([&] { return site.effects().size() >= 3; });
  const Texts effects = site.effects();
  CHECK(std::set(effects.begin(), effects.end()).size() == effects.size());
  CHECK(effects.front().starts_with("s@20"));
}

TEST_CASE("on either store, a backlog of signals, a scarce place and the clock outlast a run",
          "[cluster]") {
  constexpr int backlog = 40;
  static std::atomic<Duration> offset;
  offset = Duration{};
  const TempDir folder;
  Runtime runtime{
      {.store = GENERATE(false, true) ? postgres(fresh_postgres_url()) : sqlite(folder / "db"),
       .clock = [] { return std::chrono::system_clock::now() + offset.load(); }}};
  runtime.define("count", [](Context& ctx, int next) {
    if (next == 0) ctx.receive("last");
    const int got = ctx.receive<int>("n");
    if (got == next && next + 1 < backlog) ctx.continue_as_new(next + 1);
    return got;
  });
  runtime.define("clock", [](Context& ctx, std::int64_t before) {
    const std::int64_t now = ctx.now().time_since_epoch().count();
    if (before != 0) return now >= before;
    ctx.step("step back", [] { offset = -200ms; });
    ctx.continue_as_new(now);
  });
  runtime.limit_queue("scarce", {.concurrency_per_worker = 1});
  runtime.submit({.queue = "scarce"}, "count", "waits", 0);
  const auto counting = runtime.submit<int>({.queue = "scarce"}, "count", "c", 0);
  for (int n = 0; n < backlog; ++n) runtime.signal("c", "n", n);
  runtime.signal("c", "last");
  runtime.start();
  REQUIRE(counting.wait_for(1min));
  CHECK(counting.get() == backlog - 1);
  CHECK(runtime.submit<bool>("clock", "clock", 0).get());
}

// ./dev faults runs it at full size.
TEST_CASE("four workers get every task right through kills, freezes, restarts and cut commits",
          "[faults]") {
  constexpr int limit = 4;
  constexpr auto lease = 1s;
  const int tasks = setting("PERDURE_FAULT_TASKS", 200);
  const auto seed = static_cast<unsigned>(setting("PERDURE_FAULT_SEED", 1));
  CAPTURE(seed);
  std::mt19937 random{seed};
  PostgresCluster cluster;
  Proxy proxy{cluster.folder()};
  Site site{cluster.new_database()};
  site.client.limit_queue("limited", {.concurrency = limit});

  std::array<std::unique_ptr<Process>, 4> workers;
  const auto start = [&](std::size_t i) {
    workers.at(i) = site.worker(i == 3 ? "Clang" : "GNU", {"4000000", std::to_string(lease / 1ms)},
                                proxy.route(site.location));
    await_line(*workers.at(i), "started");
  };
  for (std::size_t i = 0; i < workers.size(); ++i) start(i);

  std::string events;
  const std::array<std::function<void(std::size_t)>, 4> faults{
      [&](std::size_t i) {
        events += workers.at(i)->kill().out;
        start(i);
      },
      [&](std::size_t i) {
        ::kill(workers.at(i)->pid(), SIGSTOP);
        std::this_thread::sleep_for(2 * lease);
        ::kill(workers.at(i)->pid(), SIGCONT);
      },
      [&](std::size_t) {
        cluster.crash();
        cluster.start();
      },
      [&](std::size_t) {
        const int before = proxy.faults();
        proxy.inject(random() % 4 != 0 ? Proxy::Fault::lose_answer : Proxy::Fault::lose_request,
                     random() % 2 == 0 ? "perdure.append" : "conclusion");
        site.client.submit("child", "to be cut " + std::to_string(before), 1, true);
        eventually([&] { return proxy.faults() > before; });
      }};

  Load load{site.client, tasks, 150ms};
  std::size_t fault_count = 0;
  do {
    std::array order{0U, 1U, 2U, 3U};
    std::ranges::shuffle(order, random);
    for (const unsigned fault : order) {
      std::this_thread::sleep_for(100ms + random() % 300 * 1ms * (tasks > 1000 ? 10 : 1));
      faults.at(fault)(random() % workers.size());
      ++fault_count;
    }
  } while (!load.is_submitted());
  load.check_results();

  const auto store = detail::Connection::open(site.store);
  int stale = 0;
  for (int n = 0; n < tasks; ++n) stale += stale_writes(*store, Load::id(n));
  CHECK(stale == 0);
  CHECK(most_at_once(site.client, tasks) <= limit);
  for (const auto& worker : workers) {
    ::kill(worker->pid(), SIGTERM);
    const Outcome outcome = worker->wait();
    CHECK(outcome.status == 0);
    events += outcome.out;
  }
  CHECK(count_lines(events, "store_unavailable") != 0);
  std::printf(
      "%d tasks, %zu faults, %zu leases lost, %zu recoveries from snapshots and %zu from "
      "journals\n",
      tasks, fault_count, count_lines(events, "lease_lost"),
      count_lines(events, "recovered_from_snapshot"),
      count_lines(events, "recovered_from_journal"));
}

TEST_CASE("one failed commit of a lone task is reported, though the next works", "[cluster]") {
  PostgresCluster cluster;
  Proxy proxy{cluster.folder()};
  Notes outages;
  Runtime runtime{{.store = postgres(proxy.route(cluster.new_database())),
                   .on_event = outages.hook(Kind::store_unavailable)}};
  runtime.define("t", [](Context& ctx) {
    ctx.step("rest", [] { std::this_thread::sleep_for(50ms); });
    return ctx.step("cut", [] { return 1; });
  });
  runtime.start();
  // The second step's name, as an append spells it.
  proxy.inject(Proxy::Fault::lose_request, "x637574");
  CHECK(runtime.submit<int>("t", "t").get() == 1);
  CHECK(outages.all().size() == 1);
}

}  // namespace perdure::test
