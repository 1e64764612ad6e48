// Steps with small arguments, beside the same steps with nothing recorded of them.

#include <fmt/core.h>
#include <google/protobuf/duration.pb.h>
#include <perdure/runtime.hpp>

#include <atomic>

#include "bench/stopwatch.hpp"
#include "bench/tasks/rows.hpp"

namespace perdure::bench {

namespace {

struct Payout {
  std::string account;
  std::int64_t cents = 0;
  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Payout, account, cents)
};

std::atomic<std::int64_t> cents_paid = 0;

using PayOnce = void (*)(Context&, const StepOptions&, const std::string& account, int cents);

constexpr std::pair<const char*, PayOnce> ways_to_pay[] = {
    {"a string and an integer",
     [](Context& ctx, const StepOptions& step, const std::string& account, int cents) {
       ctx.step(
           step, [](const std::string&, int given) { cents_paid += given; }, account, cents);
     }},
    {"the same two, captured",
     [](Context& ctx, const StepOptions& step, const std::string& account, int cents) {
       ctx.step(step, [account, cents] { cents_paid += account.empty() ? 0 : cents; });
     }},
    {"a struct of those",
     [](Context& ctx, const StepOptions& step, const std::string& account, int cents) {
       ctx.step(
           step, [](const Payout& given) { cents_paid += given.cents; }, Payout{account, cents});
     }},
    {"a message of two fields",
     [](Context& ctx, const StepOptions& step, const std::string&, int cents) {
       google::protobuf::Duration message;
       message.set_seconds(cents);
       message.set_nanos(1);
       ctx.step(
           step, [](const decltype(message)& given) { cents_paid += given.seconds(); }, message);
     }},
};

}  // namespace

void measure_arguments(Table& table) {
  constexpr int steps = 100;
  Ground ground{Ground::Kind::sqlite};
  Runtime runtime{{.store = ground.store(ground.new_database())}};
  runtime.define("pay", [](Context& ctx, std::size_t way, bool records) {
    const StepOptions step{
        .name = "pay", .hide_arguments = !records, .arguments_may_change = !records};
    for (int i = 1; i <= steps; ++i) ways_to_pay[way].second(ctx, step, "account-4711", i);
  });
  runtime.start();

  int submitted = 0;
  const auto step_seconds = [&](int tasks, std::size_t way, bool records) {
    cents_paid = 0;
    std::vector<Handle<void>> handles;
    handles.reserve(static_cast<std::size_t>(tasks));
    Stopwatch watch;
    for (int i = 0; i < tasks; ++i) {
      handles.push_back(runtime.submit("pay", std::to_string(++submitted), way, records));
    }
    for (const auto& handle : handles) handle.get();
    const double seconds = watch.lap();
    require(cents_paid == tasks * steps * (steps + 1) / 2, "not every step ran once");
    return seconds / (tasks * steps);
  };
  for (const int tasks : {1, 100}) {
    for (std::size_t way = 0; way < std::size(ways_to_pay); ++way) {
      step_seconds(tasks, way, true);
      const Row row{
          fmt::format("A step {} that is given {}", tasks == 1 ? "of one task" : "among 100 tasks",
                      ways_to_pay[way].first),
          "With nothing recorded of them", time_at_most(1.1), 15};
      table.compare(row, [&] {
        const double before = step_seconds(tasks, way, false);
        const double ours = step_seconds(tasks, way, true);
        return Round{ours, (before + step_seconds(tasks, way, false)) / 2};
      });
    }
  }
}

}  // namespace perdure::bench
