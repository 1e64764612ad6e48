// usage: faulting_program HOW
// Runs a coroutine that ends the process in the named way: recursion, yielding, one-frame, thread,
// own-handler, null, no-memory or double-delete.

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <perdure/coroutine.hpp>

#include <array>
#include <csignal>
#include <string>
#include <thread>

namespace {

int recurse(int depth) { return depth < 0 ? 0 : recurse(depth + 1) + 1; }

/// Its deepest frame is the one that a switch pushes.
int recurse_yielding(perdure::Yield<int>& yield, int depth) {
  yield(depth);
  return depth < 0 ? 0 : recurse_yielding(yield, depth + 1) + 1;
}

/// Larger than the stack and its guard together.
int one_large_frame() {
  std::array<volatile char, 200'000> bytes;
  bytes[0] = 1;
  return bytes[0];
}

void body(perdure::Yield<int>& yield, const std::string& how) {
  int* volatile pointer = nullptr;
  if (how == "one-frame") {
    yield(one_large_frame());
  } else if (how == "yielding") {
    recurse_yielding(yield, 0);
  } else if (how == "unmapped") {
    pointer = static_cast<int*>(::mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    yield(*pointer + 1);
  } else if (how == "no-memory") {
    const rlimit limit{256 << 20, 256 << 20};
    ::setrlimit(RLIMIT_AS, &limit);
    try {
      for (;;) pointer = new int[32];
    } catch (const std::bad_alloc&) {
      ::_exit(43);
    }
  } else if (how == "double-delete") {
    pointer = new int;
    for (int i = 0; i < 2; ++i) delete pointer;
  } else {
    yield(recurse(0));
  }
}

}  // namespace

int main(int, char** argv) {
  const std::string how = argv[1];
  if (how == "own-handler") std::signal(SIGSEGV, [](int) { ::_exit(42); });
  const perdure::Coroutine<int> neighbour{body, how};
  const auto run = [&] {
    perdure::Coroutine<int> faulting{{.name = "too-deep", .stack_bytes = 64 * 1024}, body, how};
    while (faulting.next()) {
    }
  };
  if (how == "thread") {
    std::thread{run}.join();
  } else {
    run();
  }
}
