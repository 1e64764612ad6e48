#pragma once

#include <fmt/format.h>

#include <functional>
#include <string_view>
#include <utility>

namespace perdure::detail {

/// Gathers formatted text, and hands it on in large pieces.
class BufferedText {
 public:
  explicit BufferedText(std::function<void(std::string_view)> write) : write_(std::move(write)) {}

  template <class... Values>
  void print(fmt::format_string<Values...> format, Values&&... values) {
    fmt::format_to(fmt::appender{piece_}, format, std::forward<Values>(values)...);
    if (piece_.size() >= piece_bytes) flush();
  }

  /// Call it at the end: the destructor does not, since writing may throw.
  void flush() {
    write_({piece_.data(), piece_.size()});
    piece_.clear();
  }

 private:
  static constexpr std::size_t piece_bytes = 64 << 10;

  std::function<void(std::string_view)> write_;
  fmt::memory_buffer piece_;
};

}  // namespace perdure::detail
