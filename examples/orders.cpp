// An order service. Kill it at any moment and start it again: each order is charged once, and then
// shipped or refunded once.
//
// usage: orders FOLDER COUNT
//
// It takes COUNT orders, and ends when all are done. Those over 100.00 wait for an approval:
//   perdure tasks signal order-3 approved true --store FOLDER/orders.db

#include <perdure/perdure.hpp>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <mutex>
#include <thread>

namespace {

using namespace std::chrono_literals;

struct Order {
  std::string item;
  int cents = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Order, item, cents)

struct Receipt {
  std::string payment;
  std::string outcome;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Receipt, payment, outcome)

/// Stands for the bank and the carrier. Like real ones, they act once for each idempotency key.
class Partners {
 public:
  explicit Partners(std::filesystem::path ledger) : ledger_(std::move(ledger)) {}

  void request(const std::string& key, const std::string& action) {
    std::this_thread::sleep_for(100ms);
    const std::lock_guard lock{mutex_};
    const std::string entry = key + ' ' + action;
    std::ifstream earlier{ledger_};
    for (std::string line; std::getline(earlier, line);) {
      if (line == entry) return;
    }
    std::ofstream{ledger_, std::ios::app} << entry + '\n';
    std::cout << entry << std::endl;
  }

 private:
  std::filesystem::path ledger_;
  std::mutex mutex_;
};

std::string charge(const Order& order) {
  perdure::service<Partners>().request(perdure::step_key(),
                                       "charge " + std::to_string(order.cents));
  return "payment " + perdure::step_key();
}

Receipt refund(const std::string& payment) {
  perdure::service<Partners>().request(perdure::step_key(), "refund " + payment);
  return {payment, "refunded"};
}

std::string ship(perdure::Context& ctx, const Order& order) {
  return ctx.step("label", [&] {
    if (order.item == "piano" && perdure::step_attempt() == 1)
      throw std::runtime_error{"no van is free"};
    perdure::service<Partners>().request(perdure::step_key(), "ship " + order.item);
    return "shipped";
  });
}

Receipt fulfil(perdure::Context& ctx, const Order& order) {
  auto payment = ctx.step("charge", charge, order);
  if (order.cents > 100'00) {
    ctx.publish("state", "waiting for approval");
    if (!ctx.receive_for<bool>("approved", 72h).value_or(false)) {
      return ctx.step("refund", refund, payment);
    }
  }
  ctx.sleep_for(200ms);
  auto label = ctx.spawn<std::string>("ship", order);
  return {payment, label.get()};
}

void serve(const std::filesystem::path& folder, int count) {
  std::filesystem::create_directories(folder);
  Partners partners{folder / "ledger.txt"};
  perdure::Runtime runtime{{.store = perdure::sqlite(folder / "orders.db"),
                            .trace_dir = folder / "traces",
                            .step_threads = 2}};
  runtime.provide(partners);
  runtime.define("fulfil", fulfil);
  runtime.define("ship", ship);
  runtime.start();

  const std::array catalogue{Order{"book", 12'50}, Order{"kettle", 39'00}, Order{"piano", 4200'00},
                             Order{"lamp", 25'00}};
  std::vector<perdure::Handle<Receipt>> orders;
  orders.reserve(static_cast<std::size_t>(std::max(count, 0)));
  for (int i = 0; i < count; ++i) {
    // After a restart, this finds the orders that were taken before.
    orders.push_back(
        runtime.submit<Receipt>("fulfil", "order-" + std::to_string(i + 1),
                                catalogue.at(static_cast<std::size_t>(i) % catalogue.size())));
  }
  for (const auto& order : orders) order.get();
  const perdure::RuntimeCounters counters = runtime.counters();
  std::cout << count << " orders are done; this process recovered "
            << counters.recoveries_from_snapshot << " tasks from snapshots and "
            << counters.recoveries_from_journal << " from journals\n";
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: orders FOLDER COUNT\n";
    return 2;
  }
  try {
    serve(argv[1], std::stoi(argv[2]));
  } catch (const std::exception& error) {
    std::cerr << "orders: " << error.what() << '\n';
    return 1;
  }
}
