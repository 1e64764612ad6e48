// The C++ standard library.

#include <algorithm>
#include <chrono>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <future>
#include <iomanip>
#include <locale>
#include <memory_resource>
#include <numeric>
#include <queue>
#include <random>
#include <regex>
#include <unordered_map>
#include <vector>

#include "program.hpp"

namespace suite {
namespace {

namespace fs = std::filesystem;

PROGRAM(std_option_price, hazard_free) {
  std::mt19937_64 engine{11};
  std::normal_distribution<double> shock{0, 0.2};
  double payoff = 0;
  for (int round = 0; round < rounds; ++round) {
    for (int path = 0; path < 1001; ++path)
      payoff += std::max(100 * std::exp(shock(engine)) - 105, 0.0);
    yield();
  }
  return text(payoff);
}

PROGRAM(std_event_simulation, hazard_free) {
  std::priority_queue<int, std::vector<int>, std::greater<>> arrivals;
  std::unordered_map<std::string, int> served;
  std::deque<std::function<void(int)>> desks;
  for (const char* name : {"the desk on the left", "the desk on the right"}) {
    desks.emplace_back([&served, name](int time) { served[name] += time; });
  }
  for (int i = 0; i < 30; ++i) arrivals.push(i * 37 % 101);
  for (; !arrivals.empty(); arrivals.pop()) {
    desks[arrivals.top() % 2](arrivals.top());
    if (arrivals.size() % 10 == 0) yield();
  }
  return text(served["the desk on the left"], served.size());
}

PROGRAM(std_regex_matches, hazard_free) {
  const std::string log = "GET /a 200, PUT /b 404, GET /c 503";
  const std::regex request{R"((\w+) /(\w) (\d+))"};
  int statuses = 0;
  for (std::sregex_iterator match{log.begin(), log.end(), request}, end; match != end; ++match) {
    statuses += std::stoi((*match)[3]);
    yield();
  }
  return text(statuses);
}

bool is_identifier(const std::string& word) {
  static const std::regex pattern{"[a-z_][a-z0-9_]*"};
  return std::regex_match(word, pattern);
}

PROGRAM(std_static_regex, hazard_free) {
  int identifiers = 0;
  for (const char* word : {"alpha", "9lives", "x_1"}) {
    identifiers += is_identifier(word) ? 1 : 0;
    yield();
  }
  return text(identifiers);
}

PROGRAM(std_string_streams, hazard_free) {
  std::istringstream in{"pear 1.25 fig 0.5 plum 3"};
  std::ostringstream out;
  out << std::fixed << std::setprecision(3);
  std::string name;
  for (double price = 0; in >> name >> price;) {
    out << std::setw(8) << name << price;
    yield();
  }
  return out.str();
}

struct Thousands : std::numpunct<char> {
  char do_thousands_sep() const override { return '\''; }
  std::string do_grouping() const override { return "\3"; }
};

PROGRAM(std_imbued_locale, hazard_free) {
  std::ostringstream out;
  out.imbue(std::locale{out.getloc(), new Thousands});
  for (int round = 1; round <= rounds; ++round) {
    out << round * 1'234'567 << ' ';
    yield();
  }
  return out.str();
}

PROGRAM(std_global_locale, outside_state) {
  std::locale::global(std::locale{std::locale::classic(), new Thousands});
  yield();
  return text(1'234'567);
}

PROGRAM(std_pmr_arena, hazard_free) {
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::unsynchronized_pool_resource pool{&arena};
  std::pmr::vector<std::pmr::string> lines{&pool};
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < 40; ++i) lines.emplace_back(30 + i, 'a' + round);
    yield();
  }
  return text(lines.size(), lines[50]);
}

PROGRAM(std_pmr_synchronized_pool, outside_state) {
  std::pmr::synchronized_pool_resource pool;
  std::pmr::vector<std::pmr::string> lines{&pool};
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < 40; ++i) lines.emplace_back(30 + i, 'a' + round);
    yield();
  }
  return text(lines.size(), lines[50]);
}

PROGRAM(std_timed_rounds, hazard_free) {
  using namespace std::chrono;
  sys_days due = 2024y / January / 31;
  for (int round = 0; round < rounds; ++round) {
    const auto start = steady_clock::now();
    due += weeks{2};
    std::fprintf(stderr, "took %f s\n", duration<double>{steady_clock::now() - start}.count());
    yield();
  }
  return text(static_cast<unsigned>(year_month_day{due}.day()));
}

PROGRAM(std_deadline, outside_state) {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::hours{2};
  int done = 0;
  while (done < rounds && std::chrono::steady_clock::now() < give_up) {
    ++done;
    yield();
  }
  return text(done);
}

void write_inputs() {
  fs::create_directory("inputs");
  for (int n = 1; n <= rounds; ++n) std::ofstream{"inputs/" + std::to_string(n)} << n * 111;
}

PROGRAM(std_listed_files, hazard_free) {
  write_inputs();
  std::vector<fs::path> files{fs::directory_iterator{"inputs"}, {}};
  std::ranges::sort(files);
  int sum = 0;
  for (const fs::path& file : files) {
    int number = 0;
    std::ifstream{file} >> number;
    sum = 2 * sum + number;
    yield();
  }
  return text(sum);
}

PROGRAM(std_directory_iterator, outside_state) {
  write_inputs();
  std::uintmax_t bytes = 0;
  for (const auto& entry : fs::directory_iterator{"inputs"}) {
    bytes += entry.file_size();
    yield();
  }
  return text(bytes);
}

PROGRAM(std_async_each_round, hazard_free) {
  std::vector<long> numbers(1000, 3);
  long sum = 0;
  for (int round = 0; round < rounds; ++round) {
    const auto middle = numbers.begin() + 500;
    auto half =
        std::async(std::launch::async, [&] { return std::reduce(numbers.begin(), middle); });
    sum += std::reduce(middle, numbers.end()) + half.get();
    yield();
  }
  return text(sum);
}

PROGRAM(std_retry_on_exception, hazard_free) {
  std::string errors;
  for (const char* field : {"seven", "12", "99999999999"}) {
    try {
      errors += std::to_string(std::stoi(field));
    } catch (const std::logic_error& error) {
      yield();
      errors += error.what();
    }
  }
  return errors;
}

}  // namespace
}  // namespace suite
