#include <thread>

#include "tests/tasks_command/stage.hpp"

namespace perdure::test {
namespace {

TEST_CASE("perdure tasks shows a real task's locals, and drives it to its end", "[tasks command]") {
  Stage stage{GENERATE(Backend::sqlite, Backend::postgres)};
  const std::string history = stage.file("order-17.jsonl");
  const Words worker_command{build_dir() / "bin/approval-worker", stage.location(), history};
  CHECK(stage.json({"submit", "fulfil", "order-17", "1250"}).at("changed") == true);

  Process worker{worker_command};
  // The step, its result and the receive.
  for (int tries = 0; tries < 1200 && stage.record("order-17").snapshot_position != 3; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
  }
  const std::string text = stage.text({"show", "order-17"});
  for (const char* part : {"Waiting for\n  #2 signal \"approved\"", "stage = \"charged\"",
                           "fulfil at ", "approval_worker.cpp:18\n", "cents: int = 1250\n",
                           "payment: std::string = \"pay-1250\"\n"}) {
    CHECK_THAT(text, contains(part));
  }
  CHECK_THAT(text, !contains("behind the journal"));
  CHECK_THAT(stage.json({"show", "order-17"}).at("snapshot").at("frames").dump(),
             contains(R"("value":"pay-1250")"));

  const std::string snapshot = stage.file("order-17.snap");
  CHECK(stage.json({"export", "order-17", "--snapshot", "-o", snapshot}).at("exported").size() ==
        1);
  CHECK_THAT(run({cli(), "inspect", snapshot, "--print", "payment"}).out, contains("pay-1250"));

  CHECK(stage.json({"signal", "order-17", "approved", "true"}).at("changed") == true);
  REQUIRE(stage.text({"submit", "fulfil", "order-17", "1250", "--wait", "--timeout", "1m"}) ==
          "\"pay-1250\"\n");
  CHECK(worker.wait().out == "pay-1250\n");
  write_file(history, stage.text({"export", "order-17"}));
  CHECK(run(worker_command).out == "replayed\n");
}

}  // namespace
}  // namespace perdure::test
