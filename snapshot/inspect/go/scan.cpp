#include "snapshot/inspect/go/scan.hpp"

#include <fmt/format.h>

#include <cstring>

namespace perdure::detail::inspect {
namespace {

template <class Number>
Number load(Bytes bytes) {
  Number number{};
  std::memcpy(&number, bytes.data(), std::min(sizeof number, bytes.size()));
  return number;
}

template <class Stored, class Wide>
Shown number(Bytes bytes) {
  const auto value = load<Stored>(bytes);
  return leaf(fmt::to_string(value), Wide{value});
}

template <class Part>
Shown complex(Bytes bytes) {
  return leaf(fmt::format("({}{:+}i)", load<Part>(bytes), load<Part>(bytes.subspan(sizeof(Part)))));
}

std::string describe(const GoValue& value) {
  const GoType& type = *value.type;
  const std::string_view kind = name_of(type.kind);
  if (type.is_opaque) return "custom " + type.spelling;
  if (type.is_scalar()) return fmt::format("{} {}", kind, show_go_scalar(value).text);
  const std::string target = to_text(value.ref);
  switch (type.kind) {
    case GoKind::array:
      return fmt::format("array len={}", type.length);
    case GoKind::structure:
      return "struct";
    case GoKind::function:
      return value.function == nullptr ? "func nil" : fmt::format("func #{}", value.function->id);
    case GoKind::string:
      if (value.length == 0) return "string len=0";
      return fmt::format("string len={} {}", value.length, target);
    case GoKind::slice:
      return fmt::format("slice len={} cap={} {}", value.length, value.capacity, target);
    default:
      if (value.parts != nullptr) return fmt::format("map len={}", value.parts->size() / 2);
      if (value.held != nullptr)
        return fmt::format("interface {} {}", value.held->spelling, target);
      return fmt::format("{} {}", kind, target);
  }
}

void scan_into(std::vector<std::string>& lines, const GoValue& value) {
  lines.push_back((value.field == nullptr ? "" : value.field->name + ": ") + describe(value));
  if (value.parts != nullptr) {
    for (const GoValue& part : *value.parts) scan_into(lines, part);
  } else if (value.type->is_byte_array()) {
    for (std::uint64_t i = 0; i < value.type->length; ++i) scan_into(lines, value[i]);
  }
}

}  // namespace

std::vector<std::string> scan(const GoValue& value) {
  std::vector<std::string> lines;
  scan_into(lines, value);
  return lines;
}

std::string to_text(GoRef ref) {
  if (ref.region == GoRef::nil) return "nil";
  if (ref.region == GoRef::small_integers) return fmt::format("static+{}", ref.offset);
  return fmt::format("@{}+{}", ref.region, ref.offset);
}

std::string to_hex(Bytes bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

Shown show_go_scalar(const GoValue& value) {
  switch (value.type->kind) {
    case GoKind::boolean: {
      const bool is_set = value.bytes.front() != std::byte{0};
      return leaf(fmt::to_string(is_set), is_set);
    }
    case GoKind::int8:
      return number<std::int8_t, std::int64_t>(value.bytes);
    case GoKind::int16:
      return number<std::int16_t, std::int64_t>(value.bytes);
    case GoKind::int32:
      return number<std::int32_t, std::int64_t>(value.bytes);
    case GoKind::int_word:
    case GoKind::int64:
      return number<std::int64_t, std::int64_t>(value.bytes);
    case GoKind::float32:
      return number<float, double>(value.bytes);
    case GoKind::float64:
      return number<double, double>(value.bytes);
    case GoKind::complex64:
      return complex<float>(value.bytes);
    case GoKind::complex128:
      return complex<double>(value.bytes);
    default:
      return number<std::uint64_t, std::uint64_t>(value.bytes);
  }
}

}  // namespace perdure::detail::inspect
