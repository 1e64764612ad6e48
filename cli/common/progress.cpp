#include "cli/common/progress.hpp"

#include <unistd.h>

#include <cstdio>
#include <utility>

namespace perdure::detail {

ProgressLine::ProgressLine(std::string activity)
    : activity_(std::move(activity)),
      on_terminal_(isatty(STDERR_FILENO) == 1),
      next_draw_(std::chrono::steady_clock::now() + std::chrono::milliseconds{500}) {}

void ProgressLine::update(std::uint64_t done, std::uint64_t total) {
  if (!on_terminal_) return;
  if (done >= total) return clear();
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + std::chrono::milliseconds{100};
  const double share = static_cast<double>(done) / static_cast<double>(total);
  std::fprintf(stderr, "\r%s %3d%%", activity_.c_str(), static_cast<int>(100 * share));
  shown_ = true;
}

void ProgressLine::clear() {
  if (!std::exchange(shown_, false)) return;
  std::fprintf(stderr, "\r%*s\r", static_cast<int>(activity_.size() + sizeof " 100%"), "");
}

}  // namespace perdure::detail
