// Workers that are killed, and what the next one makes of their tasks.

#include <csignal>
#include <random>
#include <set>

#include "schema/base/text.hpp"
#include "tests/tasks/workers.hpp"

namespace perdure::test {

namespace {

/// Adds the keys of the steps whose results are recorded.
void add_recorded_steps(const Store& store, std::set<std::string>& keys) {
  const auto connection = detail::Connection::open(store);
  for (const detail::TaskRecord& task : connection->list({.limit = INT32_MAX})) {
    for (const detail::Entry& entry : journal_of(*connection, task.id)) {
      if (entry.kind == detail::EntryKind::step_succeeded)
        keys.insert(detail::concat(task.id, '/', entry.sequence, '#', std::hex, task.cookie));
    }
  }
}

void kill_again_and_again(const std::string& url, unsigned seed, bool rebuilds) {
  constexpr int tasks = 120;
  constexpr std::size_t steps_per_task = 10;
  CAPTURE(seed, rebuilds);
  std::mt19937 random{seed};
  Site site{url};
  Load load{site.client, tasks, 20ms};

  // For each kill: how many effects there had been, and which steps were recorded.
  std::vector<std::pair<std::size_t, std::set<std::string>>> kills;
  std::set<std::string> recorded;
  std::string events;
  const auto start = [&](std::size_t round) {
    return site.worker((rebuilds ? round : seed) % 2 == 0 ? "GNU" : "Clang",
                       {random() % 2 == 0 ? "1000000" : "100000000", "500"});
  };
  while (recorded.size() < tasks * steps_per_task * 3 / 4) {
    const auto worker = start(kills.size());
    const std::size_t enough = site.effects().size() + 40 + random() % 150;
    eventually([&] { return site.effects().size() >= enough; });
    events += worker->kill().out;
    // A server finishes the commit that it was sent.
    if (!url.empty()) std::this_thread::sleep_for(100ms);
    add_recorded_steps(site.store, recorded);
    kills.emplace_back(site.effects().size(), recorded);
  }
  const auto worker = start(kills.size());
  load.check_results();
  events += worker->kill().out;

  const Texts effects = site.effects();
  CHECK(std::set(effects.begin(), effects.end()).size() == tasks * steps_per_task);
  for (const auto& [before, keys] : kills) {
    const auto repeated = [&, &done = keys](const std::string& key) { return done.contains(key); };
    CHECK(std::count_if(effects.begin() + static_cast<std::ptrdiff_t>(before), effects.end(),
                        repeated) == 0);
  }
  CHECK(
      std::ranges::any_of(effects, [&](const std::string& key) { return recorded.contains(key); }));
  CHECK(kills.size() >= 3);
  CHECK(count_lines(events, "snapshot_refused") == 0);
  CHECK(count_lines(events, rebuilds ? "recovered_from_journal" : "recovered_from_snapshot") != 0);
  CHECK((events.find("its snapshot is from build") != std::string::npos) == rebuilds);
}

}  // namespace

TEST_CASE("through many kills on SQLite, only steps in flight repeat", "[kills]") {
  kill_again_and_again({}, GENERATE(0U, 1U), false);
}

TEST_CASE("through many kills and rebuilds on SQLite, only steps in flight repeat", "[kills]") {
  kill_again_and_again({}, 2, true);
}

TEST_CASE("through many kills on PostgreSQL, only steps in flight repeat", "[kills]") {
  kill_again_and_again(fresh_postgres_url(), 3, true);
}

TEST_CASE("the same build resumes a killed task, and another re-executes it", "[kills]") {
  const auto [first, second] = GENERATE(
      table<std::string, std::string>({{"GNU", "GNU"}, {"Clang", "Clang"}, {"GNU", "Clang"}}));
  CAPTURE(first, second);
  Site site;
  const auto task = site.client.submit<int>("aged", "a", 20);
  const auto killed = site.worker(first);
  await_line(*killed, "log a counted");
  killed->kill();

  const auto worker = site.worker(second);
  site.client.signal("a", "go", 100);
  CHECK(task.get() == 120);
  ::kill(worker->pid(), SIGTERM);
  const Outcome outcome = worker->wait();
  CAPTURE(outcome.out);
  CHECK(outcome.status == 0);
  CHECK(count_lines(outcome.out, "top") == (first == second ? 0 : 1));
  CHECK(count_lines(outcome.out, first == second
                                     ? "recovered_from_snapshot a"
                                     : "recovered_from_journal a its snapshot is from build") == 1);
  CHECK(count_lines(outcome.out, "log") == 0);
  CHECK(site.effects().size() == 20);
}

TEST_CASE("a payload of 64 MiB goes into a task and out of it", "[kills]") {
  Site site;
  // Through the store itself, since JSON is slow to parse in a test's unoptimized build.
  const std::string text = '"' + std::string(std::size_t{64} << 20, 'x') + '"';
  const auto store = detail::Connection::open(site.store);
  const auto committed =
      store->commit({.now = {}, .requests = {detail::Submission{"e", "echo", text, 1}}});
  const auto worker = site.worker();
  REQUIRE(site.client.handle("e").wait_for(1min));
  const bool same = store->read_result(committed.replies.at(0).task) == text;
  CHECK(same);
}

TEST_CASE("a crash during a backoff resets neither the wait nor the count", "[kills]") {
  Site site;
  const auto task = site.client.submit<int>("backs off", "b");
  const auto store = detail::Connection::open(site.store);
  auto worker = site.worker();
  eventually([&] { return journal_of(*store, "b").size() >= 3; });
  worker->kill();
  worker = site.worker();
  CHECK(task.get() >= 1000);
  CHECK(site.effects() == Texts{"1", "2"});
}

TEST_CASE("a task that keeps crashing its process is parked, and the rest go on", "[kills]") {
  const auto [how, signal, cause] = GENERATE(table<std::string, int, std::string>(
      {{"fault", SIGSEGV, "SIGSEGV in its body"},
       {"abort in a step", SIGABRT, "SIGABRT in one of its steps"}}));
  Site site;
  const auto innocent = site.client.submit<int>("aged", "innocent", 3);
  const auto guilty = site.client.submit("misbehaves", "guilty", how);
  for (int crash = 0; crash < 3; ++crash) {
    CHECK(guilty.status() != TaskStatus::crashed);
    CHECK(site.worker()->wait().status == 128 + signal);
  }
  const auto worker = site.worker();
  site.client.signal("innocent", "go", 1);
  CHECK(innocent.get() == 4);
  const Error error = error_from([&] { guilty.get(); });
  CHECK(error.code() == Errc::crashed);
  CHECK_THAT(error.what(), contains(cause));
}

TEST_CASE("kills from outside count against no task", "[kills]") {
  Site site;
  const auto task = site.client.submit("misbehaves", "busy", "spin");
  for (const int signal : {SIGKILL, SIGABRT, SIGSEGV, SIGKILL}) {
    const auto worker = site.worker();
    await_line(*worker, "spinning");
    ::kill(worker->pid(), signal);
    CHECK(worker->wait().status == 128 + signal);
  }
  CHECK(detail::Connection::open(site.store)->find("busy")->crashes == 0);
  CHECK(task.status() == TaskStatus::running);
}

}  // namespace perdure::test
