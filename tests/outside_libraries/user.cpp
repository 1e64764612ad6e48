// user CASE FILE runs one case's coroutine up to its next yield, from and to a snapshot. It exits
// with 0 and prints the result, with 10 after a save, or with 11 and prints a refusal. Without a
// FILE, it runs to the end.

#include <absl/container/flat_hash_set.h>
#include <dlfcn.h>
#include <unistd.h>
#include <perdure/coroutine.hpp>
#include <perdure/external.hpp>
#include <perdure/process_state.hpp>

#include <cstdio>
#include <filesystem>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "tests/outside_libraries/sample.hpp"

namespace {

using Yield = perdure::Yield<void>;
using Work = perdure::Coroutine<void, void, long>;
using Body = long (*)(Yield&);

struct OwnedSolver {
  explicit OwnedSolver(long state) : solver(sample_new_solver(state)) {}
  ~OwnedSolver() { sample_free_solver(solver); }
  OwnedSolver(const OwnedSolver&) = delete;
  OwnedSolver& operator=(const OwnedSolver&) = delete;
  Solver* solver;
};

// So that only the check of libraries speaks here.
const bool are_variables_declared = perdure::process_variable_named("*");

// What `main` prepares.
Solver* global_solver = nullptr;
std::unique_ptr<OwnedSolver> owned_solver;
Solver* volatile dangling = nullptr;
Meter* meter = nullptr;
long (*volatile square)(long) = sample_square;
long (*triple)(long) = nullptr;
long (*next_of_plugin)() = nullptr;
std::unique_ptr<long> host_value;
long (*handed_out)() = nullptr;
Chain* chain = nullptr;
std::unique_ptr<std::map<int, std::unique_ptr<OwnedSolver>>> far_solvers;

template <auto step>
long rounds(Yield& yield) {
  long total = 0;
  for (int round = 1; round <= 3; ++round) {
    total = total * 100 + step(round);
    yield();
  }
  return total;
}

template <auto before, auto after>
long around_yields(Yield& yield) {
  before();
  yield();
  yield();
  return after();
}

long read_handle(Yield& yield) {
  const int handle = sample_open(77);
  yield();
  return sample_read(handle);
}

long keep_descriptor(Yield& yield) {
  const int descriptor = sample_connect();
  yield();
  return ::close(descriptor);
}

long split_in_library(Yield& yield) {
  std::string text = "1 2 3";
  const long first = sample_first_number(text.data());
  yield();
  return 10 * first + sample_next_number();
}

long carry_solver(Yield& yield) {
  const perdure::External<OwnedSolver> held{5};
  for (int round = 0; round < 3; ++round) {
    [&]() __attribute__((noinline)) { sample_advance(held->solver); }
    ();
    yield();
  }
  return sample_state(held->solver);
}

long restore_setting_later(Yield& yield) {
  sample_set_precision(30);
  yield();
  sample_set_precision(6);
  yield();
  return sample_precision();
}

long call_while_another_thread_sets(int round) {
  sample_square(round);
  perdure::outside([&] { std::thread{sample_set_precision, 40 + round}.join(); });
  return sample_square(round);
}

long keep_keys(Yield& yield) {
  absl::flat_hash_set<long> seen;
  const absl::flat_hash_set<long> empty;
  for (int round = 0; round < 3; ++round) {
    for (long key = 0; key < 300; ++key) seen.insert(key);
    yield();
  }
  return static_cast<long>(seen.size() + empty.count(1));
}

long hash_an_address(Yield& yield) {
  const auto hash = []() __attribute__((noinline)) {
    return reinterpret_cast<std::uintptr_t>(&sample_anchor) % 1'000'003;
  };
  const volatile std::uintptr_t first = hash();
  yield();
  return first == hash() ? 1 : 0;
}

long keep_pair(Yield& yield) {
  long* pair = sample_new_pair(3, 4);
  yield();
  const long sum = pair[0] + pair[1];
  delete[] pair;
  return sum;
}

long keep_host_pointer(Yield& yield) {
  const std::vector<const long*> pointers{host_value.get()};
  yield();
  return *pointers[0];
}

[[gnu::noinline, gnu::target("avx2")]] long sum_wide(long count) {
  asm volatile("vpaddq %%ymm0, %%ymm0, %%ymm0; vzeroupper" : : : "xmm0");
  return count * (count + 1) / 2;
}
[[gnu::noinline]] long sum_plain(long count) { return count * (count + 1) / 2; }

[[gnu::noinline]] long sum_either_way(int count) {
  return __builtin_cpu_supports("avx2") ? sum_wide(count) : sum_plain(count);
}

long keep_choice(Yield& yield) {
  long (*volatile sum)(long) = __builtin_cpu_supports("avx2") ? sum_wide : sum_plain;
  yield();
  return sum(10);
}

}  // namespace

[[gnu::target_clones("avx2", "default")]] long yield_in_clone(Yield& yield) {
  volatile double total = 1;
  yield();
  total = total * 3;
  return static_cast<long>(total);
}

namespace {

std::map<std::string_view, Body> all_cases() {
  return {
      {"nothing", rounds<[](int n) { return n; }>},
      {"pure", rounds<[](int n) { return sample_square(n); }>},
      {"arguments", rounds<[](int n) {
         return static_cast<long>(sample_weigh(n, 1, 0, 1, 0, 1, 2, 8.5, 0.5));
       }>},
      {"reads_setting", rounds<[](int n) { return n + sample_precision() + sample_tolerance(); }>},
      {"table", rounds<[](int n) { return sample_from_table(n); }>},
      {"static", rounds<[](int n) { return sample_from_static(n); }>},
      {"dispatch", rounds<[](int n) { return sample_dispatched(n); }>},
      {"counter", rounds<[](int n) { return sample_counted(n); }>},
      {"same_address", rounds<[](int) { return sample_is_negate(sample_negate) ? 1 : 0; }>},
      {"puts_back", rounds<[](int n) {
         sample_set_precision(n);
         const int digits = sample_precision();
         sample_set_precision(6);
         return digits;
       }>},
      {"puts_back_later", restore_setting_later},
      {"outside", rounds<[](int n) {
         const long squared = sample_square(n);
         return squared + perdure::outside([&] { return sample_read(sample_open(n)); });
       }>},
      {"other_thread", rounds<call_while_another_thread_sets>},
      {"own_solver", rounds<[](int n) {
         const OwnedSolver own{n};
         perdure::outside([&] { dangling = own.solver; });
         return sample_advance(own.solver);
       }>},
      {"reads_solver", rounds<[](int n) { return n + sample_state(global_solver); }>},
      {"external_solver", carry_solver},
      {"declared", rounds<[](int n) { return sample_read(sample_open(n)); }>},
      {"abseil", keep_keys},
      {"address", hash_an_address},
      {"brief_descriptor", rounds<[](int n) { return n + sample_probe(); }>},
      {"declared_descriptor", around_yields<[] { sample_connect(); }, [] { return 1; }>},
      {"tokens", split_in_library},
      {"signal_again", around_yields<[] { sample_catch_signal(); }, [] { return 1; }>},
      {"reads_chain", rounds<[](int n) { return n + sample_chain_state(chain); }>},
      {"reads_far_solver",
       rounds<[](int n) { return n + sample_state(far_solvers->at(0)->solver); }>},
      {"handed_out_unused", rounds<[](int n) { return n; }>},

      {"descriptor", keep_descriptor},
      {"directory", around_yields<[] { sample_enter_root(); }, [] { return 1; }>},
      {"environment", around_yields<[] { sample_set_zone(); }, [] { return 1; }>},
      {"locale", around_yields<[] { sample_set_locale(); }, [] { return 1; }>},
      {"signal", around_yields<[] { sample_catch_signal(); }, [] { return 1; }>},

      {"handle", read_handle},
      {"default", around_yields<[] { sample_set_precision(30); }, sample_precision>},
      {"thread_local", around_yields<[] { sample_set_threads(3); }, sample_threads>},
      {"allocated_earlier", around_yields<[] { sample_set_tolerance(9); }, sample_tolerance>},
      {"started", around_yields<[] { sample_start(); }, sample_started>},
      {"needed_library",
       around_yields<[] { sample_set_scale(5); }, [] { return sample_scale(2); }>},
      {"assigned", around_yields<[] { sample_offset = 5; }, [] { return sample_with_offset(2); }>},
      {"random", rounds<[](int) { return sample_random() % 100; }>},
      {"lazy_block", rounds<[](int) { return sample_next_id(); }>},
      {"changed_static", rounds<[](int) { return sample_next_ticket(); }>},
      {"global_solver", rounds<[](int) { return sample_advance(global_solver); }>},
      {"owned_solver", rounds<[](int) { return sample_advance(owned_solver->solver); }>},
      {"far_solver", rounds<[](int) { return sample_advance(far_solvers->at(0)->solver); }>},
      {"chain", rounds<[](int) { return sample_advance_chain(chain); }>},
      {"first_salt", rounds<[](int n) { return sample_salted(n, 1); }>},
      {"first_scale", rounds<[](int n) { return sample_scaled_once(n, 1); }>},
      {"first_step", rounds<[](int n) { return sample_stepped(n, 1); }>},
      {"handed_out", rounds<[](int) { return handed_out(); }>},
      {"own_address", rounds<[](int) { return handed_out(); }>},
      {"virtual_state", rounds<[](int) { return meter->tick(); }>},
      {"plugin_state", rounds<[](int) { return next_of_plugin(); }>},

      {"calls_once", around_yields<[] { sample_square(2); }, [] { return 1; }>},
      {"calls_pointer", around_yields<[] { square(2); }, [] { return 1; }>},
      {"calls_virtual",
       around_yields<[] { static_cast<void>(meter->twice(2)); }, [] { return 1; }>},
      {"calls_plugin", around_yields<[] { triple(2); }, [] { return 1; }>},
      {"declared_block", keep_pair},

      {"clone", [](Yield& yield) { return yield_in_clone(yield); }},
      {"keeps_choice", keep_choice},
      {"chooses_again", rounds<sum_either_way>},
      {"host_pointer", keep_host_pointer},
  };
}

void prepare(std::string_view name) {
  if (name.starts_with("declared")) perdure::process_library("libsample");
  sample_make_settings();
  global_solver = sample_new_solver(1);
  owned_solver = std::make_unique<OwnedSolver>(2);
  meter = sample_meter();
  host_value = std::make_unique<long>(8);
  void* plugin = ::dlopen("libsample_plugin.so", RTLD_LAZY);
  triple = reinterpret_cast<decltype(triple)>(::dlsym(plugin, "plugin_triple"));
  next_of_plugin = reinterpret_cast<decltype(next_of_plugin)>(::dlsym(plugin, "plugin_next"));
  if (name == "signal_again") sample_catch_signal();
  if (name.starts_with("handed_out")) handed_out = sample_find_counter();
  if (name == "own_address")
    handed_out = reinterpret_cast<decltype(handed_out)>(::dlsym(plugin, "plugin_count"));
  if (name.ends_with("chain")) chain = sample_new_chain(1000, 300'000);
  far_solvers = std::make_unique<decltype(far_solvers)::element_type>();
  far_solvers->emplace(0, std::make_unique<OwnedSolver>(1));
  perdure::register_serializer<OwnedSolver>(
      {.save = [](OwnedSolver& owned) { return std::to_string(sample_state(owned.solver)); },
       .load =
           [](std::string_view text) {
             return std::make_unique<OwnedSolver>(std::stol(std::string{text}));
           }});
}

[[noreturn]] void leave(int status, const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
  ::_exit(status);
}

}  // namespace

int main(int argc, char** argv) try {
  prepare(argv[1]);
  const bool resumes = argc > 2 && std::filesystem::exists(argv[2]);
  Work work = resumes ? Work::resume(perdure::Snapshot::load(argv[2]))
                      : Work{{.name = argv[1]}, all_cases().at(argv[1])};
  if (!resumes && std::string_view{argv[1]} == "puts_back_later") work.next();
  while (work.next()) {
    if (argc <= 2) continue;
    work.save_snapshot(argv[2]);
    leave(10, "");
  }
  leave(0, std::to_string(work.result()));
} catch (const std::exception& error) {
  leave(11, error.what());
}
