// usage: approval-worker STORE FILE
// Replays the history in FILE if there is one, and otherwise runs the task "order-17" to its end.

#include <perdure/postgres.hpp>
#include <perdure/runtime.hpp>

#include <cstdio>
#include <filesystem>
#include <string>

namespace {

std::string charge(int cents) { return "pay-" + std::to_string(cents); }

std::string fulfil(perdure::Context& ctx, int cents) {
  const std::string payment = ctx.step("charge", charge, cents);
  ctx.publish("stage", std::string{"charged"});
  const bool approved = ctx.receive<bool>("approved");
  return approved ? payment : "refused";
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string store = argv[1];
  perdure::Runtime runtime{
      {.store = store.starts_with('/') ? perdure::sqlite(store) : perdure::postgres(store)}};
  runtime.define("fulfil", fulfil);
  if (std::filesystem::exists(argv[2])) {
    const perdure::ReplayResult replayed = runtime.replay(argv[2]);
    std::puts(replayed.ok() ? "replayed" : replayed.divergence.c_str());
    return 0;
  }
  runtime.start();
  std::puts(runtime.submit<std::string>("fulfil", "order-17", 1250).get().c_str());
}
