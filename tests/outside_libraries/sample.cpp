#include "tests/outside_libraries/sample.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <clocale>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <vector>

struct Solver {
  long* state;
};

struct Chain {
  Chain* next;
  long* numbers;
  long count;
};

namespace {

// NOLINTBEGIN(modernize-avoid-c-arrays): it is written as C libraries are.
long table[256];
long open_values[16];
// NOLINTEND(modernize-avoid-c-arrays)
bool has_table = false;
int open_count = 0;
int precision = 6;
thread_local int threads = 1;
long* tolerance = nullptr;
long* last_id = nullptr;
bool is_started = false;
long start_value = 0;
bool is_seeded = false;
long seed = 0;
volatile long call_count = 0;

[[gnu::noinline]] void make_table() {
  for (long i = 0; i < 256; ++i) table[i] = i * i * i;
  has_table = true;
}

bool has_salt = false;
int first_salt = 0;
bool has_step = false;
double first_step = 0;
long counted = 0;

[[gnu::noinline]] void make_step(double step) {
  first_step = 2 * step;
  has_step = true;
}

long count() { return ++counted; }

long& state_of(const Chain* chain) {
  while (chain->next != nullptr) chain = chain->next;
  return chain->numbers[chain->count - 1];
}

long choose(long value);
long (*chosen)(long) = choose;
long add_seven(long value) { return value + 7; }
long choose(long value) {
  chosen = add_seven;
  return chosen(value);
}

class TickingMeter final : public Meter {
 public:
  long tick() override { return ++ticks_; }
  [[nodiscard]] long twice(long value) const override { return 2 * value; }

 private:
  long ticks_ = 0;
} meter;

}  // namespace

long sample_offset = 0;
const char sample_anchor = 0;

long sample_square(long value) { return value * value; }
double sample_weigh(long a, long b, long c, long d, long e, long f, long on_stack, double x,
                    double y) {
  return static_cast<double>(a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * on_stack) + x - y;
}
long sample_scale(long value) { return base_scale(value); }

long sample_from_table(unsigned index) {
  if (!has_table) make_table();
  return table[index % 256];
}

long sample_from_static(unsigned index) {
  static const std::vector<long> primes{2, 3, 5, 7, 11};
  return primes[index % primes.size()];
}

long sample_dispatched(long value) { return chosen(value); }

long sample_counted(long value) {
  __atomic_fetch_add(&call_count, 1, __ATOMIC_RELAXED);
  return value;
}

long sample_negate(long value) { return -value; }
bool sample_is_negate(long (*function)(long)) { return function == sample_negate; }

void sample_set_scale(long scale) { base_set_scale(scale); }
void sample_set_precision(int digits) { precision = digits; }
int sample_precision() { return precision; }
void sample_set_threads(int count) { threads = count; }
int sample_threads() { return threads; }
void sample_make_settings() { tolerance = static_cast<long*>(std::calloc(1, sizeof(long))); }
void sample_set_tolerance(long value) { *tolerance = value; }
long sample_tolerance() { return *tolerance; }

int sample_open(long value) {
  if (open_count == 16) return -1;
  open_values[open_count] = value;
  return open_count++;
}
long sample_read(int handle) { return open_values[handle]; }

void sample_start() {
  if (is_started) return;
  is_started = true;
  start_value = 42;
}
long sample_started() { return start_value; }

long sample_random() {
  if (!is_seeded) {
    is_seeded = true;
    seed = 12345;
  }
  return seed = seed * 48271 % 2147483647;
}

long sample_next_id() {
  if (last_id == nullptr) last_id = static_cast<long*>(std::calloc(1, sizeof(long)));
  return ++*last_id;
}

long sample_next_ticket() {
  static std::vector<long> tickets(1);
  return ++tickets[0];
}

long sample_with_offset(long value) { return value + sample_offset; }

long sample_salted(int salt, long value) {
  if (!has_salt) {
    has_salt = true;
    first_salt = salt;
  }
  return value + first_salt;
}

long sample_scaled_once(long scale, long value) {
  static const long first_scale = scale;
  return value * first_scale;
}

long sample_stepped(double step, long index) {
  if (!has_step) make_step(step);
  return index * static_cast<long>(first_step);
}

long (*sample_find_counter())() { return count; }

int sample_connect() {
  const int descriptor = ::open("/dev/null", O_RDONLY);
  return descriptor < 0 ? 0 : descriptor;
}
long sample_probe() { return ::close(sample_connect()); }
void sample_enter_root() {
  if (::chdir("/") != 0) std::abort();
}
void sample_set_zone() { ::setenv("SAMPLE_ZONE", "north", 1); }
void sample_set_locale() { std::setlocale(LC_ALL, "C.UTF-8"); }
void sample_catch_signal() {
  std::signal(SIGUSR1, [](int) {});
}
long sample_first_number(char* text) { return std::strtol(std::strtok(text, " "), nullptr, 10); }
long sample_next_number() { return std::strtol(std::strtok(nullptr, " "), nullptr, 10); }

Chain* sample_new_chain(long links, long words) {
  auto* numbers = static_cast<long*>(std::calloc(static_cast<std::size_t>(words), sizeof(long)));
  Chain* first = nullptr;
  do {
    auto* link = static_cast<Chain*>(std::malloc(sizeof(Chain)));
    *link = {first, first == nullptr ? numbers : nullptr, words};
    first = link;
  } while (--links > 0);
  return first;
}
long sample_advance_chain(Chain* chain) { return ++state_of(chain); }
long sample_chain_state(const Chain* chain) { return state_of(chain); }

Solver* sample_new_solver(long state) {
  // As in Lua, a header comes before what callers see.
  auto* header = static_cast<Solver*>(std::malloc(2 * sizeof(Solver)));
  Solver* solver = &header[1];
  solver->state = static_cast<long*>(std::malloc(sizeof(long)));
  *solver->state = state;
  return solver;
}
void sample_free_solver(Solver* solver) {
  std::free(solver->state);
  std::free(solver - 1);
}
long sample_advance(Solver* solver) { return *solver->state += 10; }
long sample_state(const Solver* solver) { return *solver->state; }

Meter* sample_meter() { return &meter; }

long* sample_new_pair(long first, long second) { return new long[2]{first, second}; }
