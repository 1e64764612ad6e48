#include "schema/base/write_behind.hpp"

#include <future>
#include <utility>
#include <vector>

namespace perdure::detail {

void write_behind(const std::function<void(const ByteSink&)>& produce, const ByteSink& out) {
  // Large enough that starting a thread for each is cheap.
  constexpr std::size_t batch_bytes = std::size_t{4} << 20;
  std::size_t direct_bytes = 0;
  std::vector<std::byte> filling;
  std::vector<std::byte> leaving;
  std::future<void> written;
  const auto wait = [&] {
    if (written.valid()) written.get();
  };

  produce([&](Bytes bytes) {
    if (direct_bytes < batch_bytes) {
      direct_bytes += bytes.size();
      out(bytes);
      return;
    }
    filling.insert(filling.end(), bytes.begin(), bytes.end());
    if (filling.size() < batch_bytes) return;
    wait();
    std::swap(filling, leaving);
    filling.clear();
    written = std::async([&] { out(leaving); });
  });
  wait();
  if (!filling.empty()) out(filling);
}

}  // namespace perdure::detail
