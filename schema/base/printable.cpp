#include "schema/base/printable.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>

namespace perdure::detail {
namespace {

bool is_safe(char32_t point) {
  const auto within = [&](char32_t first, char32_t last) {
    return point >= first && point <= last;
  };
  const bool control = point < 0x20 || within(0x7F, 0x9F);
  const bool moves_text = within(0x2028, 0x202E) || within(0x2066, 0x2069);
  return !control && !moves_text && !within(0xD800, 0xDFFF) && point <= 0x10FFFF;
}

/// The length of the safe UTF-8 character that `text` starts with, or 0.
std::size_t safe_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const std::size_t length = std::countl_one(lead);
  if (length == 0) return is_safe(lead) ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;

  char32_t point = lead & (0x7F >> length);
  for (const unsigned char byte : text.substr(1, length - 1)) {
    if (std::countl_one(byte) != 1) return 0;
    point = point << 6 | (byte & 0x3F);
  }
  constexpr std::array<char32_t, 3> least_for_length{0x80, 0x800, 0x10000};
  return point >= least_for_length.at(length - 2) && is_safe(point) ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~'; };
  std::string shown{text.begin(), std::ranges::find_if_not(text, is_plain)};
  text.remove_prefix(shown.size());
  while (!text.empty()) {
    if (const auto length = safe_length(text); length > 0) {
      shown += text.substr(0, length);
      text.remove_prefix(length);
    } else {
      std::array<char, 5> escape{};
      std::snprintf(escape.data(), escape.size(), "\\x%02x", static_cast<unsigned char>(text[0]));
      shown += escape.data();
      text.remove_prefix(1);
    }
  }
  return shown;
}

}  // namespace perdure::detail
