#include "snapshot/inspect/cpp_scalars.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstring>

#include "schema/base/unaligned.hpp"
#include "snapshot/inspect/names.hpp"

namespace perdure::detail::inspect {
namespace {

/// One wide character as it stands between `mark`s.
std::string escape_wide(std::uint32_t unit, char mark) {
  if (unit > 0xFFFF) return fmt::format("\\U{:08x}", unit);
  if (unit > 0x7F) return fmt::format("\\u{:04x}", unit);
  const std::string text = in_quotes(std::string{static_cast<char>(unit)}, mark);
  return text.substr(1, text.size() - 2);
}

/// The enumerator, or the flags, that `bits` stands for. Empty if there are none.
std::string enumerators_of(const Type& type, std::uint64_t bits) {
  const auto exact = std::ranges::find(type.enumerators, bits, &Enumerator::value);
  if (exact != type.enumerators.end()) return tidy(exact->name);
  std::string flags;
  for (const Enumerator& each : type.enumerators) {
    if (each.value != 0 && !std::has_single_bit(each.value)) return {};
    if ((bits & each.value) != 0) flags += (flags.empty() ? "" : " | ") + tidy(each.name);
    bits &= ~each.value;
  }
  return bits == 0 ? flags : "";
}

Shown show_floating(const Type& type, Bytes bytes) {
  if (bytes.size() == sizeof(float)) {
    const auto number = load_unaligned<float>(bytes.data());
    return leaf(fmt::to_string(number), double{number});
  }
  if (bytes.size() == sizeof(double)) {
    const auto number = load_unaligned<double>(bytes.data());
    return leaf(fmt::to_string(number), number);
  }
  if (bytes.size() != sizeof(long double) || type.name.find("long double") == std::string::npos) {
    return show_bytes(bytes, bytes.size());
  }
  // Unlike fmt, the C library takes any 80 bits, valid or not.
  const auto number = load_unaligned<long double>(bytes.data());
  std::array<char, 40> text{};
  std::snprintf(text.data(), text.size(), "%.18Lg", number);
  return leaf(text.data(), static_cast<double>(number));
}

}  // namespace

bool is_text_unit(const Type& type) {
  return type.is_character && type.enumerators.empty() && type.size != 0 && type.size <= 4 &&
         !type.name.ends_with("signed char");
}

Shown show_integer(const Type& type, std::uint64_t bits) {
  if (type.form == Form::boolean && bits <= 1) return leaf(fmt::to_string(bits == 1), bits == 1);
  const auto as_signed = static_cast<std::int64_t>(bits);
  Shown shown = type.form == Form::signed_integer ? leaf(fmt::to_string(as_signed), as_signed)
                                                  : leaf(fmt::to_string(bits), bits);
  if (is_text_unit(type)) {
    shown.text = type.size == 1 ? in_quotes(std::string{static_cast<char>(bits)}, '\'')
                                : '\'' + escape_wide(static_cast<std::uint32_t>(bits), '\'') + '\'';
  } else if (std::string names = enumerators_of(type, bits); !names.empty()) {
    shown.text = std::move(names);
  }
  return shown;
}

Shown show_number(Value value) {
  const Type& type = *value.type;
  const Bytes bytes{value.bytes, type.size};
  if (type.form == Form::floating) return show_floating(type, bytes);
  if (type.form == Form::complex) {
    return leaf(fmt::format("({}, {})", show_floating(type, bytes.first(type.size / 2)).text,
                            show_floating(type, bytes.last(type.size / 2)).text));
  }
  if (type.size <= 8) return show_integer(type, read_integer(value));
  return leaf(type.form == Form::signed_integer
                  ? fmt::to_string(load_unaligned<__int128_t>(value.bytes))
                  : fmt::to_string(load_unaligned<__uint128_t>(value.bytes)));
}

Shown show_text(const Type& unit, Bytes text, std::uint64_t most) {
  if (unit.size == 1) return string_leaf(text_of(text), most);
  const std::uint64_t length = text.size() / unit.size;
  Shown shown = leaf("\"");
  for (std::uint64_t i = 0; i < std::min(length, most); ++i) {
    std::uint32_t code = 0;
    std::memcpy(&code, text.data() + i * unit.size, unit.size);
    shown.text += escape_wide(code, '"');
  }
  shown.text += '"';
  shown.size = length;
  shown.is_cut = length > most;
  if (shown.is_cut) shown.text += fmt::format("... {} more", length - most);
  return shown;
}

Shown show_bytes(Bytes bytes, std::uint64_t most) {
  const Bytes first = bytes.first(std::min<std::uint64_t>(bytes.size(), most));
  const bool is_cut = first.size() < bytes.size();
  Shown shown = leaf(fmt::format("<{} bytes: {:02x}{}>", bytes.size(), fmt::join(first, " "),
                                 is_cut ? " ..." : ""));
  shown.size = bytes.size();
  shown.is_cut = is_cut;
  return shown;
}

}  // namespace perdure::detail::inspect
