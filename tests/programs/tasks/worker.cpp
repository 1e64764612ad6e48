// usage: task-worker STORE EFFECTS [MEMORY_BUDGET_BYTES [LEASE_MS]]
// Runs a store's tasks until SIGTERM. Steps append a line to EFFECTS, and events go to stdout.

#include <fcntl.h>
#include <unistd.h>

#include <perdure/heap.hpp>
#include <perdure/postgres.hpp>
#include <perdure/runtime.hpp>

#include <csignal>
#include <map>
#include <thread>

namespace {

using namespace std::chrono_literals;
using perdure::Context;

void append_line(int descriptor, const std::string& text) {
  const std::string line = text + '\n';
  if (::write(descriptor, line.data(), line.size()) < 0) std::abort();
}

struct Effects {
  int descriptor;
};

void effect() { append_line(perdure::service<Effects>().descriptor, perdure::step_key()); }

/// The generation shows which owner recorded a result.
using Squared = std::pair<std::int64_t, std::uint64_t>;

Squared square(std::int64_t n) {
  effect();
  if (n % 5 == 0) std::this_thread::sleep_for(3ms);
  if (n % 7 == 0 && perdure::step_attempt() == 1) throw std::runtime_error{"flaky"};
  return {n * n, perdure::current_owner().generation};
}

std::int64_t child(Context& ctx, std::int64_t n, bool continued) {
  if (!continued) ctx.continue_as_new(n, true);
  return ctx.step("square", square, n).first;
}

/// The sum of the squares of n to n + 9, and of the signals up to the first 0.
std::int64_t squares(Context& ctx, std::int64_t n) {
  const perdure::StepOptions quickly{.name = "square", .retry = {.initial_delay = 5ms}};
  ctx.publish("began", ctx.now().time_since_epoch().count());
  std::map<std::string, std::int64_t> parts;
  const auto last = ctx.spawn<std::int64_t>("child", n + 9, false);
  for (int i = 0; i < 5; ++i) {
    parts[ctx.uuid()] = ctx.step(quickly, [&] { return square(n + i); }).first;
    if ((n + i) % 3 == 0) ctx.checkpoint();
  }
  std::vector<perdure::Future<Squared>> side_by_side;
  for (int i = 5; i < 9; ++i) side_by_side.push_back(ctx.start_step(quickly, square, n + i));
  ctx.sleep_for(10ms);

  std::int64_t total = last.get();
  for (const auto& future : side_by_side) total += future.get().first;
  for (std::int64_t more = 1; more != 0; total += more) more = ctx.receive<std::int64_t>("add");
  for (const auto& [name, part] : parts) total += part;
  ctx.publish("ended", ctx.now().time_since_epoch().count());
  return total;
}

/// Says so each time its body starts from the top.
int aged(Context& ctx, int steps) {
  perdure::outside([] { append_line(STDOUT_FILENO, "top"); });
  std::vector<int> results;
  for (int i = 1; i <= steps; ++i) {
    results.push_back(ctx.step("count", [i] { return effect(), i; }));
    if (i == steps - 2) ctx.checkpoint();
  }
  ctx.log("counted");
  return results.back() + ctx.receive<int>("go");
}

std::int64_t backs_off(Context& ctx) {
  const perdure::TimePoint began = ctx.now();
  ctx.step({.name = "flaky", .retry = {.initial_delay = 1s, .multiplier = 1}}, [] {
    append_line(perdure::service<Effects>().descriptor, std::to_string(perdure::step_attempt()));
    if (perdure::step_attempt() == 1) throw std::runtime_error{"down"};
  });
  return (ctx.now() - began) / 1ms;
}

void misbehaves(Context& ctx, const std::string& how) {
  ctx.step("before", effect);
  // Never mapped, and not null, which UBSan would catch first.
  if (how == "fault") *reinterpret_cast<volatile int*>(4096) = 1;
  if (how == "abort in a step") ctx.step("abort", [] { std::abort(); });
  if (how == "spin") {
    perdure::outside([] { append_line(STDOUT_FILENO, "spinning"); });
    for (;;) ::pause();
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  sigset_t termination;
  ::sigemptyset(&termination);
  ::sigaddset(&termination, SIGTERM);
  ::pthread_sigmask(SIG_BLOCK, &termination, nullptr);

  const std::string& store = arguments.at(0);
  Effects effects{::open(arguments.at(1).c_str(), O_WRONLY | O_APPEND | O_CREAT, 0600)};
  perdure::RuntimeOptions options{
      .store = store.starts_with("postgres") ? perdure::postgres(store) : perdure::sqlite(store),
      .on_event = [](const perdure::RuntimeEvent& event) {
        append_line(STDOUT_FILENO,
                    std::string{to_string(event.kind)} + ' ' + event.task_id + ' ' + event.detail);
      }};
  if (arguments.size() > 2) options.memory_budget_bytes = std::stoull(arguments[2]);
  if (arguments.size() > 3) options.lease = std::stoi(arguments[3]) * 1ms;

  perdure::Runtime runtime{options};
  runtime.provide(effects);
  runtime.define("squares", squares);
  runtime.define("child", child);
  runtime.define("aged", aged);
  runtime.define("backs off", backs_off);
  runtime.define("misbehaves", misbehaves);
  runtime.define("echo", [](Context&, std::string text) { return text; });
  runtime.start();
  append_line(STDOUT_FILENO, "started");
  int signal = 0;
  ::sigwait(&termination, &signal);
  return runtime.shutdown(10s) ? 0 : 1;
}
