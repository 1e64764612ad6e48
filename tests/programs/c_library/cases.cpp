// Coroutines that use the C library's state, and print what they compute.
//   PROGRAM NAME          runs one to its end
//   PROGRAM NAME FILE     runs it to its next yield, from and to that snapshot, and exits with 10
// A refusal exits with 11. The variable PREPARE makes `main` set what the case `prepared` sets.

#include <perdure/coroutine.hpp>
#include <perdure/heap.hpp>

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <search.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <condition_variable>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <future>
#include <iostream>
#include <map>
#include <memory_resource>
#include <shared_mutex>
#include <thread>

int plugin_roll();
bool plugin_waits();
extern "C" double omp_get_wtime();

namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;
using Yield = perdure::Yield<void>;
using Body = void (*)(Yield&);

std::map<std::string_view, Body>& cases() {
  static std::map<std::string_view, Body> all;
  return all;
}

#define CASE(name)                                                                     \
  void case_##name(Yield& yield);                                                      \
  [[maybe_unused]] const bool has_##name = cases().emplace(#name, case_##name).second; \
  void case_##name(Yield& yield)

void expect(bool holds, const char* condition) {
  if (!holds) std::printf("FAILED: %s\n", condition);
}
#define EXPECT(condition) expect(condition, #condition)

void show(double value) { std::printf("%.17g\n", value); }

// Random generators

template <class Function>
Function* glibcs(Function*, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}
#define GLIBCS(name) glibcs(::name, #name)

[[gnu::noinline]] void compare_generators_with_glibc() {
  const auto compare = [] {
    for (int i = 0; i < 100; ++i) {
      EXPECT(::rand() == GLIBCS(rand)() && ::random() == GLIBCS(random)());
      EXPECT(::drand48() == GLIBCS(drand48)() && ::lrand48() == GLIBCS(lrand48)());
      EXPECT(::mrand48() == GLIBCS(mrand48)());
    }
    unsigned short ours[3]{1, 2, 3};
    unsigned short theirs[3]{1, 2, 3};
    EXPECT(::erand48(ours) == GLIBCS(erand48)(theirs));
    EXPECT(::nrand48(ours) == GLIBCS(nrand48)(theirs) &&
           ::jrand48(ours) == GLIBCS(jrand48)(theirs));
  };
  compare();
  alignas(4) char tables[2][256];
  char* ours = ::initstate(3, tables[0], sizeof tables[0]);
  char* theirs = GLIBCS(initstate)(3, tables[1], sizeof tables[1]);
  unsigned short parameters[7]{1, 2, 3, 5, 7, 11, 13};
  ::lcong48(parameters);
  GLIBCS(lcong48)(parameters);
  compare();
  ::setstate(ours);
  GLIBCS(setstate)(theirs);
  EXPECT(std::memcmp(::seed48(parameters), GLIBCS(seed48)(parameters), 6) == 0);
  compare();
  ::srand(9), GLIBCS(srand)(9), ::srand48(9), GLIBCS(srand48)(9);
  compare();
}

CASE(generators_are_glibcs) {
  compare_generators_with_glibc();
  yield();
  show(::rand());
}

[[gnu::noinline]] int roll() {
  [[maybe_unused]] static const bool is_seeded = (::srand(5), true);
  return ::rand();
}

CASE(generators) {
  for (int round = 0; round < 4; ++round, yield()) {
    if (round == 2) ::srand(42), ::srand48(42);
    for (int i = 0; i < 20; ++i) show(::rand() + ::drand48());
  }
}

CASE(generator_seeded_once) {
  for (int round = 0; round < 3; ++round, yield()) show(roll());
}

CASE(generator_in_library) {
  for (int round = 0; round < 3; ++round, yield()) show(plugin_roll());
}

CASE(generator_in_nested) {
  for (int round = 0; round < 3; ++round, yield()) {
    perdure::Coroutine<void> nested{[](Yield&) { show(::rand()); }};
    nested.next();
  }
}

CASE(generator_shared) {
  show(::rand());
  perdure::outside([] { show(::rand()); });
  yield();
}

CASE(generator_table) {
  alignas(4) char table[64];
  char* before = ::initstate(1, table, sizeof table);
  yield();
  ::setstate(before);
}

// Places in text

CASE(tokens) {
  char line[] = "a,b,c";
  for (char* field = ::strtok(line, ","); field != nullptr; field = ::strtok(nullptr, ",")) {
    std::puts(field);
    yield();
  }
}

[[gnu::noinline]] bool show_token(char* text) {
  const char* token = ::strtok(text, " ");
  return token != nullptr && std::puts(token) >= 0;
}

CASE(tokens_in_process) {
  for (bool more = show_token(::getenv("WORDS")); more; more = show_token(nullptr)) yield();
}

[[gnu::noinline]] void show_first_token(const char* text) {
  char* copy = ::strdup(text);
  show_token(copy);
  ::free(copy);
}

CASE(tokens_abandoned) {
  show_first_token("one two three");
  yield();
}

CASE(input_by_scanf) {
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): it is the call under test.
  for (int number = 0; std::scanf("%d", &number) == 1; yield()) show(number);
}

CASE(input_by_cin) {
  for (int number = 0; std::cin >> number; yield()) show(number);
}

CASE(input_by_fgets) {
  for (char line[32]; std::fgets(line, sizeof line, stdin) != nullptr; yield()) std::puts(line);
}

CASE(input_unsynced) { case_input_by_cin(yield); }

CASE(input_after_main) { case_input_by_cin(yield); }

CASE(input_whole) {
  int total = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): it is the call under test.
  for (int number = 0; std::scanf("%d", &number) == 1;) total += number;
  yield();
  show(total);
}

void read_options(Yield& yield, bool yields_among_them) {
  char text[] = "program\0-a\0-b\0file";
  char* const words[]{text, text + 8, text + 11, text + 14, nullptr};
  while (::getopt(4, words, "ab") != -1) {
    if (yields_among_them) yield();
  }
  yield();
  std::puts(words[optind]);
}

CASE(options_read) { read_options(yield, false); }
CASE(options_half_read) { read_options(yield, true); }

// Jumps

[[noreturn, gnu::noinline]] void jump_from_below(Yield& yield, std::jmp_buf target, int value) {
  yield();
  std::longjmp(target, value);
}

CASE(jumps) {
  auto* on_error = new std::jmp_buf[1];
  volatile int count = 0;
  if (setjmp(*on_error) == 1) show(count);
  count = count + 1;
  if (count < 4) jump_from_below(yield, *on_error, 0);
  delete[] on_error;
}

CASE(jump_with_mask) {
  sigjmp_buf on_error;
  sigset_t signals{};
  if (sigsetjmp(on_error, 1) == 7) {
    ::sigprocmask(SIG_BLOCK, nullptr, &signals);
    show(::sigismember(&signals, SIGUSR1));
    yield();
    return;
  }
  yield();
  ::sigaddset(&signals, SIGUSR1);
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  ::siglongjmp(on_error, 7);
}

[[gnu::noinline]] int protected_call() {
  std::jmp_buf on_error;
  if (setjmp(on_error) != 0) return 5;
  std::longjmp(on_error, 1);
}

CASE(jumps_finished) {
  for (int round = 0; round < 2; ++round, yield()) show(protected_call());
}

// Clocks

double seconds_on(clockid_t id) {
  timespec time{};
  ::clock_gettime(id, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

double seconds_used(int whose) {
  rusage usage{};
  ::getrusage(whose, &usage);
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

[[gnu::noinline]] std::vector<double> read_clocks() {
  tms used{};
  const auto ticks = static_cast<double>(::times(&used));
  return {std::chrono::duration<double>{Steady::now().time_since_epoch()}.count(),
          seconds_on(CLOCK_MONOTONIC),
          seconds_on(CLOCK_MONOTONIC_RAW),
          seconds_on(CLOCK_MONOTONIC_COARSE),
          seconds_on(CLOCK_BOOTTIME),
          omp_get_wtime(),
          ticks / 100,
          seconds_on(CLOCK_PROCESS_CPUTIME_ID),
          seconds_on(CLOCK_THREAD_CPUTIME_ID),
          static_cast<double>(std::clock()) / CLOCKS_PER_SEC,
          seconds_used(RUSAGE_SELF),
          seconds_used(RUSAGE_THREAD),
          static_cast<double>(used.tms_utime + used.tms_stime) / 100};
}

CASE(clocks) {
  for (int round = 0; round < 3; ++round) {
    // So that the next process begins with less processor time than this one has.
    for (const auto start = std::clock(); std::clock() - start < CLOCKS_PER_SEC / 40;) {
    }
    const std::vector<double> before = read_clocks();
    yield();
    const std::vector<double> after = read_clocks();
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (after[i] < before[i] || after[i] > before[i] + 600) std::printf("FAILED: clock %zu\n", i);
    }
  }
}

/// `wait` has a deadline on the steady clock, in both forms. One that is hours off ends the
/// process.
#define EXPECT_WAITS(wait)                                                              \
  {                                                                                     \
    const auto until = Steady::now() + 3ms;                                             \
    const auto count = until.time_since_epoch().count();                                \
    [[maybe_unused]] const timespec time{count / 1'000'000'000, count % 1'000'000'000}; \
    EXPECT((wait) && Steady::now() >= until);                                           \
  }

bool timer_fires(const timespec& time) {
  const int timer = ::timerfd_create(CLOCK_MONOTONIC, 0);
  const itimerspec setting{{}, time};
  std::uint64_t count = 0;
  return ::timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, nullptr) == 0 &&
         ::read(timer, &count, sizeof count) > 0 && ::close(timer) == 0;
}

[[gnu::noinline]] void wait_in_every_way() {
  EXPECT_WAITS((std::this_thread::sleep_until(until), true));
  EXPECT_WAITS(::clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, nullptr) == 0);
  EXPECT_WAITS(timer_fires(time));
  EXPECT(plugin_waits());

  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable never;
  EXPECT_WAITS(never.wait_until(lock, until) == std::cv_status::timeout);
  pthread_condattr_t on_steady_clock{};
  ::pthread_condattr_setclock(&on_steady_clock, CLOCK_MONOTONIC);
  pthread_cond_t condition{};
  ::pthread_cond_init(&condition, &on_steady_clock);
  EXPECT_WAITS(::pthread_cond_timedwait(&condition, mutex.native_handle(), &time) == ETIMEDOUT);
  sem_t empty{};
  ::sem_init(&empty, 0, 0);
  EXPECT_WAITS(::sem_clockwait(&empty, CLOCK_MONOTONIC, &time) != 0);

  std::promise<void> locked;
  std::promise<void> release;
  const auto released = release.get_future();
  EXPECT_WAITS(released.wait_until(until) == std::future_status::timeout);
  std::mutex timed;
  std::shared_timed_mutex shared;
  const auto started = Steady::now();
  std::thread holder{[&] {
    EXPECT(started <= Steady::now() && Steady::now() < started + 10min);
    const std::scoped_lock both{timed, shared};
    EXPECT_WAITS(released.wait_until(until) == std::future_status::timeout);
    locked.set_value();
    released.wait();
  }};
  locked.get_future().wait();
  EXPECT_WAITS(::pthread_mutex_clocklock(timed.native_handle(), CLOCK_MONOTONIC, &time) != 0);
  EXPECT_WAITS(!shared.try_lock_shared_until(until));
  release.set_value();
  holder.join();
}

CASE(deadlines) {
  for (int round = 0; round < 3; ++round, yield()) wait_in_every_way();
}

CASE(clock_outside) {
  const double start = seconds_on(CLOCK_MONOTONIC);
  yield();
  show(static_cast<int>(
      (perdure::outside([] { return seconds_on(CLOCK_MONOTONIC); }) - start + 600) / 3600));
}

CASE(floating_point_flags) {
  std::feclearexcept(FE_ALL_EXCEPT);
  std::feraiseexcept(FE_OVERFLOW | FE_INVALID);
  yield();
  show(std::fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT));
}

// Settings

void on_signal(int) {}

struct Thousands : std::numpunct<char> {
  std::string do_grouping() const override { return "\3"; }
};

[[gnu::noinline]] void change_and_undo_all() {
  const auto folder = std::filesystem::current_path();
  std::filesystem::current_path("/");
  std::filesystem::current_path(folder);
  ::setenv("COLOUR", "red", 1), ::unsetenv("COLOUR");
  std::setlocale(LC_ALL, "C.UTF-8"), std::setlocale(LC_ALL, "C");
  std::locale::global(std::locale::global({std::locale::classic(), new Thousands}));
  const locale_t own = ::newlocale(LC_ALL_MASK, "C.UTF-8", nullptr);
  ::freelocale(::uselocale(::uselocale(own)));
  ::umask(::umask(0));
  std::signal(SIGUSR1, std::signal(SIGUSR1, on_signal));
  ::alarm(::alarm(100) * 0);
  const int output = ::dup(STDOUT_FILENO);
  ::dup2(STDERR_FILENO, STDOUT_FILENO), ::dup2(output, STDOUT_FILENO), ::close(output);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  ::hcreate(10), ::hdestroy();
  ::closedir(::opendir("/"));
  std::pmr::synchronized_pool_resource pool;
  pool.deallocate(pool.allocate(8), 8);
  const pid_t child = ::fork();
  if (child == 0) ::_exit(0);
  ::waitpid(child, nullptr, 0);
}

CASE(settings_undone) {
  change_and_undo_all();
  yield();
  std::puts("done");
}

CASE(settings_outside) {
  perdure::outside([] {
    ::setenv("COLOUR", "red", 1);
    std::signal(SIGUSR1, on_signal);
    std::atexit([] {});
  });
  yield();
}

void prepare() {
  ::setenv("COLOUR", "red", 1);
  EXPECT(::chdir("/usr") == 0);
  std::signal(SIGPIPE, SIG_IGN);
  std::locale::global(std::locale{"C.UTF-8"});
  ::umask(077);
}

CASE(prepared) {
  prepare();
  yield();
  yield();
  std::puts(::getenv("COLOUR"));
}

#define LEAVES(name, ...) \
  CASE(name) {            \
    __VA_ARGS__;          \
    yield();              \
  }

LEAVES(directory, std::filesystem::current_path("/usr"))
LEAVES(variable, ::setenv("COLOUR", "red", 1))
LEAVES(variable_unset, ::unsetenv("WORDS"))
LEAVES(environment, ::clearenv())
LEAVES(locale, std::setlocale(LC_CTYPE, "C.UTF-8"))
LEAVES(cpp_locale, std::locale::global({std::locale::classic(), new Thousands}))
LEAVES(thread_locale, ::uselocale(::newlocale(LC_ALL_MASK, "C.UTF-8", nullptr)))
LEAVES(file_mask, ::umask(::umask(0) ^ 2))
LEAVES(handler, std::signal(SIGUSR1, on_signal))
LEAVES(signal_mask, sigset_t all{}; ::sigfillset(&all); ::pthread_sigmask(SIG_BLOCK, &all, nullptr))
LEAVES(alarm, ::alarm(100))
LEAVES(timer, timer_t timer{}; ::timer_create(CLOCK_MONOTONIC, nullptr, &timer))
LEAVES(child, if (::fork() == 0)::_exit(0))
LEAVES(exit_handler, std::atexit([] { std::puts("ended"); }))
LEAVES(search_table, ::hcreate(10))
LEAVES(character, std::setlocale(LC_CTYPE, "C.UTF-8"); std::mbrlen("\xc3", 1, nullptr);
       std::setlocale(LC_CTYPE, "C"))
LEAVES(pool, std::pmr::synchronized_pool_resource pool)
LEAVES(thread_value, ::pthread_setspecific(perdure::outside([] {
                                             pthread_key_t key{};
                                             ::pthread_key_create(&key, nullptr);
                                             return key;
                                           }),
                                           "text"))
LEAVES(output_reopened, EXPECT(std::freopen("/dev/null", "w", stdout) != nullptr))
LEAVES(output_buffer, std::setvbuf(stdout, new char[BUFSIZ], _IOFBF, BUFSIZ))

CASE(output_kept) {
  FILE* out = stdout;
  yield();
  std::fputs("kept\n", out);
}

CASE(folder) {
  DIR* folder = ::opendir("/");
  yield();
  ::closedir(folder);
}

CASE(mapping) {
  auto* bytes =
      static_cast<char*>(::mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  yield();
  show(bytes[0]);
}

}  // namespace

int main(int argc, char** argv) try {
  using Work = perdure::Coroutine<void>;
  if (argc < 2) return 2;
  ::alarm(60);
  const std::string_view name = argv[1];
  if (name == "input_unsynced" || name == "input_after_main") std::ios::sync_with_stdio(false);
  if (name == "input_after_main") std::cin.ignore(2);
  if (::getenv("PREPARE") != nullptr) prepare();
  Work work = argc > 2 && std::filesystem::exists(argv[2])
                  ? Work::resume(perdure::Snapshot::load(argv[2]))
                  : Work{cases().at(name)};
  while (work.next()) {
    if (argc == 2) continue;
    try {
      work.save_snapshot(argv[2]);
    } catch (const perdure::Error& error) {
      std::fputs(error.what(), stderr);
      ::_exit(11);
    }
    // As a kill would, this flushes nothing.
    ::_exit(10);
  }
  return 0;
} catch (const perdure::Error& error) {
  std::fputs(error.what(), stderr);
  return 11;
}
