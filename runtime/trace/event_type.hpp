#pragma once

// An event type is declared once, with the C++ types of its fields. Its description and its
// encoding both follow from that declaration, so they cannot disagree.

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "schema/text.hpp"
#include "schema/trace_types.hpp"

namespace perdure::detail {

/// A string field keeps at most this much, and nothing from its first zero byte on.
inline constexpr std::size_t max_field_string_bytes = 4096;

/// Specialized for each enum that is a field: an array of its names for 0, 1 and so on.
template <class Enum>
inline constexpr auto enum_labels = nullptr;

/// An integer, a `bool`, a `Hex` or an enum, on its way into an event.
template <class T>
class FieldValue {
 public:
  explicit FieldValue(T value) : value_(value) {}

  static FieldType type() {
    using enum FieldType::Kind;
    if constexpr (std::is_enum_v<T>) {
      FieldType type{enumeration, sizeof(T)};
      for (const char* name : enum_labels<T>) type.labels.push_back({name, type.labels.size()});
      return type;
    } else if constexpr (std::same_as<T, Hex>) {
      return {hex_integer, sizeof(T)};
    } else {
      static_assert(std::integral<T>);
      return {std::is_signed_v<T> ? signed_integer : unsigned_integer, sizeof(T)};
    }
  }

  [[nodiscard]] std::size_t size() const { return sizeof(T); }
  void write(std::byte* out) const { std::memcpy(out, &value_, sizeof(T)); }

 private:
  T value_;
};

template <>
class FieldValue<std::string_view> {
 public:
  explicit FieldValue(std::string_view text) : text_(text.substr(0, max_field_string_bytes)) {
    text_ = text_.substr(0, text_.find('\0'));
  }

  static FieldType type() { return {FieldType::Kind::string}; }

  [[nodiscard]] std::size_t size() const { return text_.size() + 1; }
  void write(std::byte* out) const {
    *std::copy(text_.begin(), text_.end(), reinterpret_cast<char*>(out)) = '\0';
  }

 private:
  std::string_view text_;
};

template <class... Fields>
struct EventType {
  std::uint16_t id;
  std::string_view name;
  std::array<std::string_view, sizeof...(Fields)> field_names;

  [[nodiscard]] EventDescription describe(std::string_view facility) const {
    [[maybe_unused]] auto field = field_names.begin();
    return {id,
            concat(facility, ':', name),
            {FieldDescription{std::string{*field++}, FieldValue<Fields>::type()}...}};
  }
};

template <class... EventTypes>
Facility describe_facility(std::string_view name, const EventTypes&... types) {
  return {std::string{name}, {types.describe(name)...}};
}

}  // namespace perdure::detail
