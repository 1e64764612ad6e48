#include "tests/tasks_command/stage.hpp"

namespace perdure::test {
namespace {

using namespace detail;
using enum EntryKind;

/// As "step 4" and "timer 2 ?", where the mark is for one that may have lost a race.
Words open_commands_of(const Json& report) {
  Words commands;
  for (const Json& command : report.at("open_commands")) {
    commands.push_back(command.at("kind").get<std::string>() + ' ' + command.at("sequence").dump() +
                       (command.at("may_have_lost") == true ? " ?" : ""));
  }
  return commands;
}

TEST_CASE("tasks show says what a task is waiting for, and why it ended", "[tasks command]") {
  Stage stage{GENERATE(Backend::sqlite, Backend::postgres)};
  const std::string due = R"({"due_us":1772361000000000,"duration_us":3600000000})";
  const std::string declined =
      Failure{
          .code = Errc::step_failed, .message = "declined", .attempts = 2, .retry_at = stage_time}
          .to_json();
  const std::string long_text = '"' + std::string(5000, 'x') + '"';
  const Lease lease = stage.start("a", R"({"cents":1250})");
  stage.write({.lease = lease,
               .entries = {entry(receive, 1, "approved"), entry(timer, 2, "", due),
                           entry(timer_fired, 2), entry(receive, 3, "approved"),
                           entry(spawn, 4, "ship", R"("a/4")"), entry(spawn, 5, "ship", R"("a/5")"),
                           entry(detach, 6, "a/4"), entry(step, 7, "look"),
                           entry(step_succeeded, 7, "look", long_text), entry(step, 8, "charge"),
                           entry(timer, 9, "", due), entry(attempt_failed, 8, "charge", declined)},
               .published = {{"progress", "0.5"}},
               .snapshot = StoredSnapshot{"b1", 3, "", std::vector<std::byte>(40, std::byte{1})}});
  CHECK(stage.json({"signal", "a", "note", R"("rush")"}).at("changed") == true);

  const Json report = stage.json({"show", "a"});
  CHECK(open_commands_of(report) == Words{"timer 9", "step 8", "spawn 5", "receive 3 ?"});
  CHECK(report.at("task").at("owner") == "worker-1");
  CHECK(report.at("input").at("cents") == 1250);
  CHECK(report.at("published").at("progress") == 0.5);
  CHECK(report.at("inbox").at(0).at("payload") == "rush");
  CHECK(report.at("history").at(8).at("payload").dump() == long_text);
  CHECK(report.at("snapshot").at("behind") == true);
  CHECK(report.at("snapshot").contains("damage"));

  const std::string text = stage.text({"show", "a"});
  for (const char* part :
       {"Owner       worker-1\n", "Input       {\"cents\":1250}\n",
        "Waiting for\n  #9 timer, due 2026-03-01T10:30:00Z\n",
        "#8 step \"charge\", attempt 3 from 2026-03-01T09:30:00Z; the last failed: declined\n",
        "#5 child \"a/5\" named \"ship\"", "lost a race\n  #3 signal \"approved\"",
        "Published\n  progress = 0.5\n", "Pending signals\n  note, sent ", "xx... (5,002 bytes)",
        "after 3 of its 12 entries", "It cannot be read: "}) {
    CHECK_THAT(text, contains(part));
  }
  CHECK_THAT(text, !contains("No worker has ever defined"));
  CHECK_THAT(stage.text({"show", "a", "--full"}), contains(long_text));

  // What it waits for is still found when it lies several reads before the page.
  stage.write(
      {.lease = lease, .entries = std::vector(2500, entry(EntryKind::log, 0, "", R"("tick")"))});
  const Json tail = stage.json({"show", "a"});
  CHECK(open_commands_of(tail) == open_commands_of(report));
  CHECK(tail.at("history").size() == 20);
  CHECK(tail.at("history").at(19).at("position") == 2511);

  stage.conclude(lease, TaskStatus::diverged, failure(Errc::diverged, "recorded: a\nobserved: b"));
  CHECK_THAT(stage.text({"show", "a"}),
             contains("Failure     recorded: a\n            observed: b"));
  CHECK(stage.json({"cancel", "a", "--force"}).at("changed") == true);
  const Json ended = stage.json({"show", "a", "--from", "7", "--entries", "2"});
  CHECK(ended.at("failure").at("code") == "cancelled");
  CHECK(ended.at("open_commands").empty());
  CHECK(ended.at("history").size() == 2);
  CHECK(ended.at("history").at(0).at("name") == "look");
  CHECK_THAT(stage.text({"show", "a", "--from", "9000"}), contains("entries 0 to 2511"));

  stage.conclude(stage.start("b"), TaskStatus::succeeded, "[1]");
  CHECK_THAT(stage.text({"show", "b"}), contains("Result      [1]\n"));
  stage.submit({"c"}, "fulfill");
  CHECK_THAT(stage.text({"show", "c"}),
             contains("No worker has ever defined the name \"fulfill\""));
  CHECK_THAT(stage.refusal({"show", "d"}), contains("no task has the id \"d\""));
}

TEST_CASE("users' text cannot steer the terminal through perdure tasks", "[tasks command]") {
  Stage stage{Backend::sqlite};
  const std::string odd = "\x1b[2J\r\xC2\x9B";
  const std::string payload = Json(odd).dump();
  stage.submit({odd}, "fulfil", payload, {.queue = odd, .queue_key = odd});
  const Lease lease = stage.claim();
  stage.write({.lease = lease,
               .entries = {entry(step, 1, odd), entry(spawn, 2, odd, payload),
                           entry(attempt_failed, 1, odd, failure(Errc::step_failed, odd))},
               .published = {{odd, payload}}});
  std::string shown = stage.text({"signal", odd, odd, payload});
  stage.conclude(lease, TaskStatus::diverged, failure(Errc::diverged, odd));
  for (const Words& words : std::vector<Words>{{"list"}, {"show", odd}, {"queues"}}) {
    shown += stage.text(words);
  }
  shown += stage.text({"show", odd, "--json"}) + stage.text({"pause", "--queue", odd}) +
           stage.refusal({"submit", "fulfil", odd, payload, "--wait"}) +
           stage.refusal({"list", "--status", odd}, 2) + stage.refusal({"list", odd}, 2);
  CHECK(shown.find_first_of("\x1b\r\x9B") == std::string::npos);
  CHECK_THAT(shown, contains(R"(\x1b[2J\x0d\xc2\x9b)"));
  CHECK(stage.listed() == Words{odd});
}

}  // namespace
}  // namespace perdure::test
