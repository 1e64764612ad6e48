#include <thread>

#include "tests/tasks_command/stage.hpp"

namespace perdure::test {
namespace {

using namespace detail;
using namespace std::chrono_literals;

TEST_CASE("tasks submit and signal put what was typed in the store", "[tasks command]") {
  Stage stage{GENERATE(Backend::sqlite, Backend::postgres)};
  const auto input_of = [&](const std::string& id) {
    return stage.store().read_input(stage.record(id).key);
  };

  CHECK(stage.text({"submit", "fulfil", "a", R"({"b": [1, 2], "a": 18446744073709551615})",
                    "--queue", "eu", "--key", "acme", "--priority", "-3", "--start-at",
                    "2100-01-01T01:00+01:00", "--deadline", "10000w"}) ==
        "Task \"a\" is submitted.\n");
  const TaskRecord task = stage.record("a");
  CHECK(input_of("a") == R"({"a":18446744073709551615,"b":[1,2]})");
  CHECK(task.name == "fulfil");
  CHECK(task.options.queue == "eu");
  CHECK(task.options.queue_key == "acme");
  CHECK(task.options.priority == -3);
  CHECK(task.options.start_at == TimePoint{4'102'444'800s});
  CHECK(std::chrono::round<std::chrono::hours>(task.options.deadline.value_or(TimePoint{}) -
                                               task.submitted_at) == 10'000 * 7 * 24h);

  // The same value, as an editor on Windows saves it, is the same task.
  const std::string saved = stage.file("saved.json");
  write_file(saved, "\xEF\xBB\xBF{\r\n \"a\": 18446744073709551615,\r\n \"b\": [1,2]\r\n}\r\n\r\n");
  CHECK(stage.json({"submit", "fulfil", "a", "--file", saved}).at("changed") == false);
  CHECK_THAT(stage.refusal({"submit", "fulfil", "a", "2"}), contains("another input"));
  CHECK_THAT(stage.refusal({"submit", "fulfil", "twice", "{\"a\": {\"a\": 1},\n \"a\": 2}"}),
             contains(R"(a second member "a" at line 2, column 4)"));

  Words piped = stage.command({"submit", "fulfil", "piped", "--file", "-"});
  piped.insert(piped.begin(), {"sh", "-c", R"(cat "$0" | "$@")", saved});
  CHECK(run(piped).status == 0);
  CHECK(input_of("piped") == input_of("a"));

  // Words that the parser could take for its own.
  CHECK(stage.json({"submit", "list", "show", "-5"}).at("changed") == true);
  CHECK(input_of("show") == "-5");
  CHECK(stage.json({"submit", "--", "fulfil", "--all"}).at("changed") == true);
  CHECK(input_of("--all") == "null");

  stage.join();
  CHECK_THAT(stage.refusal({"submit", "fulfill", "b"}),
             contains(R"("fulfil", "ship")") && contains("--allow-unknown-name"));
  CHECK(stage.json({"submit", "fulfill", "b", "--allow-unknown-name"}).at("changed") == true);

  const Words approval{"signal", "a", "approved", "[true]", "--idempotency-key", "review-4"};
  CHECK(stage.text(approval) == "Task \"a\" is sent the signal \"approved\".\n");
  CHECK(stage.json(approval).at("changed") == false);
  CHECK(stage.json({"signal", "a", "poke"}).at("changed") == true);
  const std::vector<Message> messages = stage.store().read_inbox(task.key, 0).messages;
  REQUIRE(messages.size() == 2);
  CHECK(messages[0].name + messages[0].payload == "approved[true]");
  CHECK(messages[1].name + messages[1].payload == "pokenull");
  CHECK_THAT(stage.refusal({"signal", "nobody", "poke"}), contains("no task has the id"));
}

TEST_CASE("tasks submit --wait gives the result or the failure", "[tasks command]") {
  Stage stage{GENERATE(Backend::sqlite, Backend::postgres)};
  stage.join();

  Process waiting{stage.command({"submit", "fulfil", "a", "--wait", "--timeout", "5m"})};
  for (int tries = 0; tries < 6000 && !stage.store().find("a"); ++tries) {
    std::this_thread::sleep_for(10ms);
  }
  stage.conclude(stage.claim(), TaskStatus::succeeded, R"({"to":"Zoë"})");
  const Outcome outcome = waiting.wait();
  CHECK(outcome.status == 0);
  CHECK(outcome.out == "{\"to\":\"Zoë\"}\n");
  CHECK(stage.json({"submit", "fulfil", "a", "--wait"}).at("result").at("to") == "Zoë");

  stage.conclude(stage.start("b"), TaskStatus::failed, failure(Errc::task_failed, "no stock"));
  CHECK(stage.refusal({"submit", "fulfil", "b", "--wait"}) ==
        "perdure: task \"b\" failed: no stock\n");
  CHECK_THAT(stage.refusal({"submit", "fulfil", "c", "--wait", "--timeout", "20ms"}),
             contains("timed out: it is still pending"));
}

TEST_CASE("tasks submit refuses bad JSON with its place, and makes no store", "[tasks command]") {
  const Stage stage{Backend::sqlite};
  const auto refusal_of = [&](std::string_view content) {
    write_file(stage.file("input.json"), content);
    return stage.refusal({"submit", "fulfil", "a", "--file", stage.file("input.json")});
  };
  using namespace std::string_view_literals;
  CHECK_THAT(refusal_of("{\r\n  \"a\": 1,\r\n}"), contains("line 3, column 1"));
  CHECK_THAT(refusal_of("// An order\n{}"), contains("line 1, column 1"));
  CHECK_THAT(refusal_of("{\n\"a\": NaN}"), contains("line 2, column 6"));
  CHECK_THAT(refusal_of("{\n\"a\": 1e999}\n"), contains("line 2, column 11: number overflow"));
  CHECK_THAT(refusal_of("{\n\"a\":\"Zo\xeb\"}"), contains("line 2, column 9") && contains("UTF-8"));
  CHECK_THAT(refusal_of("{}\n{}\n"), contains("line 2, column 1"));
  CHECK_THAT(refusal_of(""), contains("input.json: it is not JSON"));
  CHECK_THAT(refusal_of("1\0"
                        "2\0"sv),
             contains("line 1, column 2, as in UTF-16"));
  CHECK_THAT(refusal_of(std::string(100'000, '[')), contains("nests more than"));
  CHECK_THAT(stage.refusal({"submit", "fulfil", "a", "--file", "/dev/zero"}), contains("limit"));
  CHECK_THAT(stage.refusal({"submit", "fulfil", "a", "--file", stage.file("none")}),
             contains("No such file"));
  CHECK_THAT(stage.refusal({"submit", "fulfil", "a", "yes"}), contains("write a string as"));
  CHECK_THAT(stage.refusal({"submit", "fulfil", "a", ""}), contains("not JSON"));
  CHECK_THAT(stage.refusal({"submit", "fulfil", "\xff"}), contains("id is not UTF-8"));
  CHECK_FALSE(std::filesystem::exists(stage.location()));
}

}  // namespace
}  // namespace perdure::test
