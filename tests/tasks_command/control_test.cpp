#include "tests/tasks_command/stage.hpp"

namespace perdure::test {
namespace {

using namespace detail;

TEST_CASE("tasks list filters and pages, and prune deletes what has ended", "[tasks command]") {
  Stage stage{GENERATE(Backend::sqlite, Backend::postgres)};
  stage.conclude(stage.start("done"), TaskStatus::succeeded, "1");
  stage.conclude(stage.start("broken"), TaskStatus::failed, failure(Errc::task_failed, "no"));
  stage.start("held");
  stage.submit({"eu%1", "eu-2"}, "ship", "null", {.queue = "eu"});

  CHECK(stage.text({"list", "--limit", "3", "--status", "running"}) ==
        "id    name    status   queue    submitted             entries  owner\n"
        "held  fulfil  running  default  2026-03-01T09:30:00Z        0  worker-1\n");
  CHECK(stage.listed({"--status", "failed,pending"}) == Words{"broken", "eu%1", "eu-2"});
  CHECK(stage.listed({"--status", "unfinished", "--name", "fulfil"}) == Words{"held"});
  CHECK(stage.listed({"--queue", "eu", "--prefix", "eu%"}) == Words{"eu%1"});
  CHECK(stage.listed({"--since", "2026-03-01T09:30Z", "--before", "2026-03-02"}).size() == 5);
  CHECK(stage.listed({"--since", "2026-03-01T09:31Z"}).empty());
  CHECK(stage.text({"list", "--before", "2026-03-01T09:30Z"}) == "No task matches.\n");

  const std::string cursor = stage.json({"list", "--limit", "3"}).at("next").dump();
  CHECK_THAT(stage.text({"list", "--limit", "3"}), contains("--after " + cursor));
  CHECK(stage.listed({"--after", cursor}) == Words{"eu%1", "eu-2"});
  CHECK(stage.json({"list", "--limit", "2", "--after", cursor}).at("next").is_null());

  CHECK(stage.text({"builds"}) == "build  unfinished tasks\nb1                    1\n");
  CHECK(stage.json({"builds"}).at("builds").dump() == R"([{"build_id":"b1","tasks":1}])");

  const std::string later = "2026-03-01T09:31Z";
  CHECK(stage.json({"prune", "--older-than", "2000w"}).at("tasks") == 0);
  CHECK(stage.json({"prune", "--older-than", "2026-03-01T09:30Z", "--dry-run"}).at("tasks") == 0);
  CHECK(stage.json({"prune", "--older-than", later, "--dry-run"}).at("tasks") == 2);
  CHECK(stage.text({"prune", "--older-than", later, "--status", "failed"}) ==
        "Deleted 1 task that ended before 2026-03-01T09:31:00Z.\n");
  CHECK(stage.listed() == Words{"done", "held", "eu%1", "eu-2"});
  CHECK(stage.json({"prune", "--older-than", later}).at("tasks") == 1);

  // More than one read of the store.
  Words many;
  for (int i = 0; i < 1003; ++i) many.push_back("many-" + std::to_string(i));
  stage.submit(many);
  CHECK(stage.listed({"--prefix", "many", "--all"}) == many);
  CHECK(stage.listed({"--limit", "1002"}).size() == 1002);
  CHECK(stage.listed().size() == 100);
}

TEST_CASE("tasks cancel, pause, resume, retry and queues change the store", "[tasks command]") {
  Stage stage{GENERATE(Backend::sqlite, Backend::postgres)};
  CHECK(stage.text({"queues", "eu", "--concurrency", "50", "--rate", "5/10m"}) ==
        "queue  state  pending  started  concurrency  per worker  per key   rate\n"
        "eu     open         0        0           50           -        -  5/10m\n");
  CHECK(stage.json({"queues", "eu", "--per-key", "2", "--per-worker", "3"}).at("queues").dump() ==
        R"([{"concurrency":50,"concurrency_per_key":2,"concurrency_per_worker":3,"name":"eu",)"
        R"("paused":false,"pending":0,"per_us":600000000,"started":0,"starts":5}])");
  CHECK_THAT(stage.text({"queues", "eu", "--rate", "100/s"}), contains("100/1s"));
  CHECK(stage.store().queues().at(0).limits.concurrency_per_key == 2);
  CHECK(stage.text({"pause", "--queue", "eu"}) == "Queue \"eu\" is paused.\n");
  CHECK_THAT(stage.text({"queues"}), contains("eu     paused"));
  CHECK(stage.json({"resume", "--queue", "eu"}).at("changed") == true);
  CHECK_FALSE(stage.store().queues().at(0).paused);
  CHECK_THAT(stage.text({"resume", "--queue", "ue"}), contains("has no unfinished tasks"));

  stage.start("a");
  CHECK(stage.text({"pause", "a"}) == "Task \"a\" is paused.\n");
  CHECK(stage.record("a").status == TaskStatus::paused);
  CHECK(stage.json({"resume", "a"}).at("task").at("status") == "running");
  CHECK_THAT(stage.text({"resume", "a"}), contains("was not paused"));
  CHECK_THAT(stage.refusal({"retry", "a"}), contains("is running"));
  CHECK_THAT(stage.text({"cancel", "a"}), contains("is asked to cancel"));
  CHECK(stage.record("a").cancel_requested);
  CHECK(stage.text({"cancel", "a", "--force"}) == "Task \"a\" is cancelled.\n");
  CHECK(stage.record("a").status == TaskStatus::cancelled);
  CHECK_THAT(stage.text({"cancel", "a"}), contains("had ended already"));
  CHECK_THAT(stage.refusal({"pause", "a"}), contains("was cancelled"));
  CHECK_THAT(stage.refusal({"cancel", "nobody"}), contains("no task has the id \"nobody\""));

  stage.conclude(stage.start("b"), TaskStatus::diverged, failure(Errc::diverged, "differs"));
  CHECK_THAT(stage.text({"cancel", "b"}), contains("--force ends it now"));
  CHECK(stage.text({"retry", "b"}) == "Task \"b\" will run again.\n");
  CHECK(stage.claim().task == stage.record("b").key);
}

}  // namespace
}  // namespace perdure::test
