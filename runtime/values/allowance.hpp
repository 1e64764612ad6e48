#pragma once

#include <cstdint>
#include <string_view>

#include "runtime/values/digest.hpp"

namespace perdure::detail {

/// Bounds the reading of what a value only refers to. What it owns has just been copied, so reading
/// all of that costs no more than the step does anyway. Where the reading stops follows from the
/// value alone.
class Allowance {
 public:
  static constexpr std::int64_t max_values = 1024;
  static constexpr std::size_t max_text_bytes = 4096;
  static constexpr unsigned max_depth = 100;

  /// Whether the reader has followed a pointer or a reference to where it is now.
  bool is_borrowed = false;
  std::int64_t left = max_values;
  unsigned depth = 0;

  void spend(std::int64_t values = 1) { left -= is_borrowed ? values : 0; }

  /// A sequence is read while more than this is left, which leaves some for what follows it.
  [[nodiscard]] std::int64_t floor_for_sequence() const {
    return is_borrowed ? std::max<std::int64_t>(left / 2, 0) : INT64_MIN;
  }

  void digest_text(DigestWriter& out, std::string_view text) {
    constexpr std::size_t bytes_per_value = 64;
    if (is_borrowed && text.size() > max_text_bytes) {
      out.open(Group::sequence, text.size());
      text = text.substr(0, max_text_bytes);
      out.text(text);
      out.close();
    } else {
      out.text(text);
    }
    spend(static_cast<std::int64_t>(text.size() / bytes_per_value));
  }
};

}  // namespace perdure::detail
