#pragma once

#include <chrono>
#include <utility>

namespace perdure::bench {

class Stopwatch {
 public:
  /// The seconds since the last call, or since construction.
  double lap() {
    const auto start = std::exchange(last_, std::chrono::steady_clock::now());
    return std::chrono::duration<double>{last_ - start}.count();
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace perdure::bench
