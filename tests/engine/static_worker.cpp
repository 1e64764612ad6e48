// usage: static-worker STORE begin|finish [KEY]
// Takes the task "t" to its wait or to its end, and prints how it was recovered and its result. A
// static owns the runtime, so the last snapshot is taken after `main` has returned.

#include <perdure/runtime.hpp>

#include <cstdio>
#include <optional>

namespace {

using perdure::RuntimeEvent;

std::optional<perdure::Runtime> runtime;

std::string greet(perdure::Context& ctx) {
  const std::string greeting = ctx.step("word", [] { return std::string{"hello"}; });
  ctx.checkpoint();
  const auto name = ctx.start_receive<std::string>("name");
  ctx.publish("waiting", true);
  return greeting + ", " + name.get();
}

void print_event(const RuntimeEvent& event) {
  if (event.kind == RuntimeEvent::Kind::ended) return;
  std::printf("%s %s\n", std::string{to_string(event.kind)}.c_str(), event.detail.c_str());
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  perdure::RuntimeOptions options{.store = perdure::sqlite(arguments.at(0)),
                                  .snapshots = {.idle = {}},
                                  .on_event = print_event};
  if (arguments.size() > 2) options.snapshots.keys = perdure::SnapshotKeys{arguments[2]};
  perdure::Runtime& worker = runtime.emplace(options);
  worker.define("greet", greet);
  worker.start();
  const auto task = worker.submit<std::string>("greet", "t");
  if (arguments.at(1) == "finish") {
    worker.signal("t", "name", std::string{"world"});
    std::printf("result %s\n", task.get().c_str());
  } else if (!task.wait_published<bool>("waiting", std::chrono::minutes{1})) {
    std::puts("the task never came to wait");
    return 1;
  }
}
