// typed save SCENE FILE   runs a scene to its first yield, and saves it or prints the refusal
// typed resume FILE       prints what the saved scene yields next

#include <cstdio>
#include <string_view>

#include "types/scenes.hpp"

const std::string* scenes::foreign = nullptr;

int main(int argc, char** argv) try {
  using Coroutine = perdure::Coroutine<int>;
  const auto text = std::make_unique<std::string>("this text is on the process heap");
  scenes::foreign = text.get();

  if (argc == 3 && std::string_view{argv[1]} == "resume") {
    auto coroutine = Coroutine::resume(perdure::Snapshot::load(argv[2]));
    while (coroutine.next()) std::printf("%d\n", coroutine.value());
    return 0;
  }
  if (argc != 4) return 2;
  scenes::Scenes all = scenes::value_scenes();
  all.merge(scenes::liveness_scenes());
  const auto body = [scene = all.at(argv[2])](scenes::Yield& yield, const std::string&) {
    scene(yield);
  };
  Coroutine coroutine{body, "an argument of the body"};
  coroutine.next();
  // Twice, so that what a process says only once is seen to be said once.
  coroutine.snapshot().save(argv[3]);
  coroutine.snapshot().save(argv[3]);
} catch (const perdure::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
