// Workloads whose state is in their frames, or in what a thread or a process has only one of.

#include <perdure/process_state.hpp>

#include <dlfcn.h>

#include <boost/algorithm/string/predicate.hpp>

#include <perdure/heap.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cfenv>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <stdexcept>
#include <vector>

#include "resume/workload.hpp"

extern "C" [[gnu::weak]] int __asan_address_is_poisoned(const volatile void* address);

namespace {

[[gnu::noinline]] long descend(Yield& yield, int depth) {
  if (depth == 0) return yield("at the bottom");
  // An array makes the stack protector guard this frame.
  std::array<char, 24> digits{};
  std::snprintf(digits.data(), digits.size(), "%d", depth);
  const long below = descend(yield, depth - 1);
  if (depth % 500 == 0) yield(show("rising", digits.data()));
  return below + std::stol(digits.data());
}

class YieldsWhenDestroyed {
 public:
  explicit YieldsWhenDestroyed(Yield& yield) : yield_(yield) {}
  ~YieldsWhenDestroyed() {
    yield_("unwinding");
    yield_(show("in flight", std::uncaught_exceptions()));
  }

 private:
  Yield& yield_;
};

const std::vector<std::string>& lazy_table() {
  static const std::vector<std::string> table{long_text(1), long_text(2), long_text(3)};
  return table;
}

std::string once_text() {
  static std::once_flag once;
  static const std::string* text = nullptr;
  std::call_once(once, [] { text = new std::string{long_text(9)}; });
  return *text;
}

[[gnu::noinline]] double third() {
  const volatile double one = 1;
  return one / 3;
}

// What those two own cannot be compared under jemalloc.
const bool are_statics_declared = ::dlsym(RTLD_DEFAULT, "mallctl") != nullptr &&
                                  perdure::process_variable_named("lazy_table()::table") &&
                                  perdure::process_variable_named("once_text()::text");

std::mutex log_mutex;
std::vector<std::string> process_log;
const bool is_log_declared = perdure::process_variable(process_log);

}  // namespace

WORKLOAD(deep_protected_frames) { yield(show(descend(yield, 1500))); }

WORKLOAD(inside_a_catch) {
  try {
    try {
      throw std::runtime_error{long_text(1)};
    } catch (const std::exception& outer) {
      yield(outer.what());
      try {
        throw std::string{long_text(2)};
      } catch (const std::string& inner) {
        yield(inner);
        yield(show(outer.what(), inner));
      }
      throw;
    }
  } catch (const std::runtime_error& rethrown) {
    yield(show("rethrown", rethrown.what()));
  }
  yield(show("none left", std::current_exception() == nullptr));
}

WORKLOAD(while_unwinding) {
  try {
    const YieldsWhenDestroyed guard{yield};
    throw std::logic_error{long_text(3)};
  } catch (const std::logic_error& error) {
    yield(show(error.what(), std::uncaught_exceptions()));
  }
}

WORKLOAD(exception_pointers) {
  const std::exception_ptr kept = std::make_exception_ptr(std::out_of_range{long_text(4)});
  for (int i = 0; i < 2; ++i) {
    yield("kept");
    try {
      std::rethrow_exception(kept);
    } catch (const std::out_of_range& error) {
      yield("caught");
      yield(error.what());
    }
  }
}

WORKLOAD(inside_algorithms) {
  std::vector<std::string> texts{long_text(3), long_text(1), long_text(4), long_text(2)};
  std::stable_sort(texts.begin(), texts.end(), [&](const std::string& a, const std::string& b) {
    yield(show(a.back(), b.back()));
    return a < b;
  });
  const bool found = boost::algorithm::ends_with(texts[2], "p 3", [&](char a, char b) {
    yield(show(a, b));
    return a == b;
  });
  yield(show(texts[0], texts[3], found));
}

WORKLOAD(statics_first_run_inside) {
  for (std::size_t i = 0; i < 3; ++i) {
    const std::string text = lazy_table()[i] + once_text();
    yield(show(text, perdure::owner_of(lazy_table().data()).cookie));
  }
}

WORKLOAD(errno_across_yields) {
  long sum = 0;
  for (const char* text : {"12", "99999999999999999999", "30", "7"}) {
    errno = 0;
    const long number = std::strtol(text, nullptr, 10);
    yield(text);
    sum += errno == ERANGE ? -1 : number + std::stoi(text);
  }
  yield(show(sum));
}

WORKLOAD(rounding_mode) {
  const double nearest = third();
  std::fesetround(FE_UPWARD);
  yield("rounding up");
  yield(show(std::fegetround() == FE_UPWARD, third() > nearest));
}

WORKLOAD(writing_to_the_process) {
  for (int i = 0; i < 3; ++i) {
    const std::string own = long_text(i);
    {
      const std::lock_guard lock{log_mutex};
      process_log.push_back(own);
    }
    const std::string copied = perdure::outside([&] { return process_log.back() + "!"; });
    yield("logged");
    yield(show(own, copied));
  }
}

WORKLOAD(nested_coroutine) {
  for (int round = 0; round < 2; ++round) {
    perdure::Coroutine<int, void, std::string> inner{
        [](perdure::Yield<int>& inner_yield, int last) {
          for (int i = 0; i <= last; ++i) inner_yield(i);
          return long_text(last);
        },
        round + 3};
    int sum = 0;
    while (inner.next()) sum += inner.value();
    yield(show(sum));
    yield(inner.result());
  }
}

/// With nothing to destroy, so that no instrumented code runs as it is unwound.
[[gnu::noinline]] void fail_inside_perdure(std::uintptr_t& past_a_local) {
  const std::array<std::byte, 8> no_snapshot{};
  past_a_local = reinterpret_cast<std::uintptr_t>(&no_snapshot + 1);
  perdure::Snapshot::from_bytes(no_snapshot);
}

WORKLOAD(library_errors) {
  std::uintptr_t past_a_local = 0;
  try {
    fail_inside_perdure(past_a_local);
  } catch (const perdure::Error& error) {
    // ASan does not instrument the code that threw, and must still forget the unwound frames.
    if (__asan_address_is_poisoned != nullptr &&
        __asan_address_is_poisoned(reinterpret_cast<const void*>(past_a_local)) != 0) {
      std::abort();
    }
    yield(error.what());
  }
  yield("caught");
}

WORKLOAD(generations) {
  // Generations differ from an uninterrupted run's, so this shows only what must hold in both.
  std::vector<std::pair<std::unique_ptr<int>, perdure::Owner>> made;
  for (int i = 0; i < 3; ++i) {
    made.emplace_back(std::make_unique<int>(i), perdure::current_owner());
    yield("allocated");
  }
  for (const auto& [block, owner] : made) {
    yield(show(perdure::owner_of(block.get()) == owner,
               owner.cookie == perdure::current_owner().cookie));
  }
}
