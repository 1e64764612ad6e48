// Globals, statics and thread_locals.

#include <array>
#include <atomic>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <vector>

#include "program.hpp"

namespace suite {
namespace {

int roll_die() {
  static std::minstd_rand engine{2024};
  return std::uniform_int_distribution{1, 6}(engine);
}

PROGRAM(variables_static_engine, outside_state) {
  std::array<int, 7> faces{};
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < 500; ++i) ++faces.at(roll_die());
    yield();
  }
  return text(faces[1], faces[6]);
}

thread_local unsigned noise_state = 88'172'645;

double noise() {
  noise_state ^= noise_state << 13;
  noise_state ^= noise_state >> 17;
  noise_state ^= noise_state << 5;
  return noise_state / 4294967296.0 - 0.5;
}

PROGRAM(variables_thread_local_walk, outside_state) {
  double position = 0;
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < 100; ++i) position += noise();
    yield();
  }
  return text(position);
}

std::string fresh_label() {
  static int labels = 0;
  return "L" + std::to_string(labels++);
}

PROGRAM(variables_label_counter, outside_state) {
  std::string code;
  for (int round = 0; round < rounds; ++round) {
    code += fresh_label() + ": nop ";
    yield();
  }
  return code;
}

// Only the memory that it owns changes.
std::vector<double> temperature(40, 20.0);

PROGRAM(variables_global_field, outside_state) {
  temperature[0] = 100;
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 1; i < temperature.size(); ++i) {
      temperature[i] += 0.4 * (temperature[i - 1] - temperature[i]);
    }
    yield();
  }
  return text(temperature[3]);
}

std::map<std::string, int> stock{{"bolt", 90}, {"nut", 50}};

PROGRAM(variables_global_map_values, outside_state) {
  for (int round = 0; round < rounds; ++round) {
    stock.at("nut") -= 7;
    yield();
  }
  return text(stock.at("nut"));
}

class Ledger {
 public:
  static Ledger& instance() {
    static const auto ledger = std::make_unique<Ledger>();
    return *ledger;
  }
  void post(long cents) { balance_ += cents; }
  [[nodiscard]] long balance() const { return balance_; }

 private:
  long balance_ = 0;
};

PROGRAM(variables_singleton, outside_state) {
  for (int round = 1; round <= rounds; ++round) {
    Ledger::instance().post(125L * round);
    yield();
  }
  return text(Ledger::instance().balance());
}

std::array<bool, 200> is_composite;
bool has_sieved = false;

PROGRAM(variables_table_behind_flag, outside_state) {
  if (!has_sieved) {
    for (std::size_t n = 2; n < is_composite.size(); ++n) {
      for (std::size_t m = 2 * n; m < is_composite.size(); m += n) is_composite[m] = true;
    }
    has_sieved = true;
  }
  int primes = 0;
  for (int round = 0; round < rounds; ++round) {
    for (int n = 2 + round * 60; n < 62 + round * 60; ++n) primes += is_composite[n] ? 0 : 1;
    yield();
  }
  return text(primes);
}

PROGRAM(variables_cout_format, outside_state) {
  std::cout << std::fixed << std::setprecision(2);
  for (int round = 1; round <= rounds; ++round) {
    std::cout << std::sqrt(round) << '\n';
    yield();
  }
  return {};
}

PROGRAM(variables_progress_lines, hazard_free) {
  double sum = 0;
  for (int round = 1; round <= rounds; ++round) {
    sum += 1.0 / round;
    std::cout << "round " << round << ": " << sum << std::endl;
    std::cerr << "still working\n";
    yield();
  }
  return text(sum);
}

std::atomic<long> calls_served;
long cells_visited = 0;

PROGRAM(variables_metrics, hazard_free) {
  long sum = 0;
  for (int round = 0; round < rounds; ++round) {
    calls_served.fetch_add(1, std::memory_order_relaxed);
    for (long cell = 0; cell < 50; ++cell) {
      ++cells_visited;
      sum += cell * round;
    }
    yield();
  }
  return text(sum);
}

struct Settings {
  double rate = 0;
  std::string currency;
} settings;

void read_settings() { settings = {0.04, "a currency with a long name"}; }

PROGRAM(variables_settings_from_main, hazard_free, read_settings) {
  double balance = 1000;
  for (int round = 0; round < rounds; ++round) {
    balance *= 1 + settings.rate;
    yield();
  }
  return text(balance, settings.currency);
}

int numeral_value(char letter) {
  static const std::map<char, int> values{{'I', 1}, {'V', 5}, {'X', 10}};
  return values.at(letter);
}

PROGRAM(variables_constant_table, hazard_free) {
  int total = 0;
  for (const char letter : std::string{"XVI"}) {
    total += numeral_value(letter);
    yield();
  }
  return text(total);
}

std::mutex console_mutex;

PROGRAM(variables_brief_lock, hazard_free) {
  int product = 1;
  for (int round = 1; round <= rounds; ++round) {
    product *= round + 1;
    {
      const std::lock_guard lock{console_mutex};
      std::clog << product << '\n';
    }
    yield();
  }
  return text(product);
}

}  // namespace
}  // namespace suite
