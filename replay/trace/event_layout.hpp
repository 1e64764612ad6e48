#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "schema/trace_types.hpp"

namespace perdure::detail {

/// An integer field of any width is read as 8 bytes, so this many more must follow an event.
inline constexpr std::size_t event_slack_bytes = 8;

/// A place among an event's fields: so many bytes before each string, and `offset` after the last.
struct FieldPosition {
  std::vector<std::uint32_t> before_strings;
  std::uint32_t offset = 0;
};

/// One field of one event type, resolved once. Each reader takes the start of an event's fields,
/// which `EventLayout::end_of` has accepted.
class EventField {
 public:
  EventField(const FieldDescription& description, FieldPosition position)
      : description_(&description),
        position_(std::move(position)),
        unused_bits_(64 - 8 * description.type.bytes) {}

  [[nodiscard]] const std::string& name() const { return description_->name; }
  [[nodiscard]] const FieldType& type() const { return description_->type; }
  [[nodiscard]] bool is_string() const { return type().kind == FieldType::Kind::string; }
  [[nodiscard]] bool is_signed() const { return type().kind == FieldType::Kind::signed_integer; }

  /// For any field but a string. A signed value is extended to 64 bits.
  [[nodiscard]] std::uint64_t integer(const char* fields) const {
    std::uint64_t bits = 0;
    std::memcpy(&bits, find(fields), sizeof bits);
    bits <<= unused_bits_;
    return is_signed() ? static_cast<std::int64_t>(bits) >> unused_bits_ : bits >> unused_bits_;
  }

  /// For a string field.
  [[nodiscard]] std::string_view string(const char* fields) const { return find(fields); }

  /// The value as people read it: a string, an enum's label, or a number in the field's base.
  [[nodiscard]] std::string text(const char* fields) const;

 private:
  [[nodiscard]] const char* find(const char* at) const {
    for (const std::uint32_t bytes : position_.before_strings) {
      at += bytes;
      at += std::strlen(at) + 1;
    }
    return at + position_.offset;
  }

  const FieldDescription* description_;
  FieldPosition position_;
  int unused_bits_;
};

/// Where an event type's fields lie. The description must outlive this and its fields.
class EventLayout {
 public:
  explicit EventLayout(const EventDescription& description);

  [[nodiscard]] const EventDescription& description() const { return *description_; }

  /// Throws `Errc::invalid_argument`, listing the fields, if there is none of that name.
  [[nodiscard]] EventField field(std::string_view name) const;

  /// The end of the fields that start at `at`, or null if it would be past `limit`.
  [[nodiscard]] const char* end_of(const char* at, const char* limit) const {
    for (const std::uint32_t bytes : end_.before_strings) {
      if (limit - at <= bytes) return nullptr;
      at += bytes;
      at = static_cast<const char*>(std::memchr(at, '\0', limit - at));
      if (at == nullptr) return nullptr;
      ++at;
    }
    return limit - at < end_.offset ? nullptr : at + end_.offset;
  }

 private:
  const EventDescription* description_;
  FieldPosition end_;
};

}  // namespace perdure::detail
