#pragma once

// A C++ type's description in a trace, and the bytes of its values. Both follow from the type
// alone, so they cannot disagree. docs/trace-format.md has the layout.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace perdure {

/// A trace field that tools show in hexadecimal, such as an address.
struct TraceHex {
  std::uint64_t value = 0;
};

}  // namespace perdure

namespace perdure::detail {

struct FieldType;

template <class Pointer>
struct TracedMember {
  std::string_view name;
  Pointer pointer;
};

template <class Member, class Struct>
constexpr TracedMember<Member Struct::*> traced_member(std::string_view name,
                                                       Member Struct::*pointer) {
  return {name, pointer};
}

struct TracedLabel {
  std::string_view name;
  std::uint64_t value;
};

template <class Enum>
constexpr TracedLabel traced_label(std::string_view name, Enum value) {
  return {name, static_cast<std::uint64_t>(static_cast<std::underlying_type_t<Enum>>(value))};
}

/// Is told what a type is: by one call, or for a struct by one for each member. It throws `Error`
/// for what a trace cannot hold.
class TypeDescriber {
 public:
  using Describe = void (*)(TypeDescriber&);

  /// `path` names the field in errors, and `depth` counts the types around it, with its event.
  TypeDescriber(FieldType& type, std::string_view path, std::size_t depth)
      : type_(type), path_(path), depth_(depth) {}

  void integer(std::uint8_t bytes, bool is_signed);
  void hex_integer();
  void floating_point(std::uint8_t bytes);
  void enumeration(std::uint8_t bytes, bool is_signed, std::span<const TracedLabel> labels);
  void string();
  void array(std::size_t length, Describe element);
  void sequence(Describe element);
  void member(std::string_view name, Describe describe);

 private:
  [[nodiscard]] FieldType nested(std::string_view path_suffix, Describe describe) const;

  FieldType& type_;
  std::string_view path_;
  std::size_t depth_;
};

template <class T>
concept TracedStruct = requires {
  perdure_trace_members(std::type_identity<T>{});
};

template <class T>
concept TracedEnum = requires {
  perdure_trace_labels(std::type_identity<T>{});
};

/// Its bytes in a trace are those in memory.
template <class T>
concept TracedScalar = (std::is_arithmetic_v<T> && sizeof(T) <= 8) ||
                       TracedEnum<T> || std::same_as<T, std::byte> || std::same_as<T, TraceHex>;

template <class T>
concept TracedString = !TracedStruct<T> && std::convertible_to<const T&, std::string_view>;

template <class T>
concept TracedRange = !TracedStruct<T> && !TracedString<T> && requires(const T& range) {
  std::size(range);
  { std::begin(range) } -> std::forward_iterator;
};

template <class Range>
using TracedElement = std::remove_cvref_t<decltype(*std::begin(std::declval<const Range&>()))>;

/// An array's length, or `std::dynamic_extent` for a sequence.
template <class Range>
inline constexpr std::size_t traced_length = std::dynamic_extent;
template <class T, std::size_t Length>
inline constexpr std::size_t traced_length<T[Length]> = Length;
template <class T, std::size_t Length>
inline constexpr std::size_t traced_length<std::array<T, Length>> = Length;
template <class T, std::size_t Length>
inline constexpr std::size_t traced_length<std::span<T, Length>> = Length;

template <class T>
void describe_type(TypeDescriber& type);

template <class Member, class Struct>
void describe_member(TypeDescriber& type, const TracedMember<Member Struct::*>& member) {
  type.member(member.name, describe_type<std::remove_cv_t<Member>>);
}

template <class T>
void describe_type(TypeDescriber& type) {
  if constexpr (TracedStruct<T>) {
    std::apply([&](const auto&... members) { (describe_member(type, members), ...); },
               perdure_trace_members(std::type_identity<T>{}));
  } else if constexpr (TracedEnum<T>) {
    type.enumeration(sizeof(T), std::is_signed_v<std::underlying_type_t<T>>,
                     perdure_trace_labels(std::type_identity<T>{}));
  } else if constexpr (TracedString<T>) {
    type.string();
  } else if constexpr (TracedRange<T> && traced_length<T> == std::dynamic_extent) {
    type.sequence(describe_type<TracedElement<T>>);
  } else if constexpr (TracedRange<T>) {
    type.array(traced_length<T>, describe_type<TracedElement<T>>);
  } else if constexpr (std::same_as<T, TraceHex>) {
    type.hex_integer();
  } else if constexpr (std::floating_point<T> && TracedScalar<T>) {
    type.floating_point(sizeof(T));
  } else {
    static_assert(TracedScalar<T>,
                  "a trace cannot hold this type; a struct needs PERDURE_TRACE_STRUCT, an enum "
                  "PERDURE_TRACE_ENUM, and an address can be a perdure::TraceHex");
    type.integer(sizeof(T), std::is_signed_v<T>);
  }
}

template <class Event>
void describe_event(TypeDescriber& type) {
  static_assert(TracedStruct<Event> || std::is_empty_v<Event>,
                "an event is a struct with a PERDURE_TRACE_STRUCT, or an empty one");
  if constexpr (TracedStruct<Event>) describe_type<Event>(type);
}

inline constexpr std::size_t max_field_string_bytes = 4096;

/// What a trace keeps of a string: nothing from its first zero byte on, and whole UTF-8 characters
/// up to `max_field_string_bytes`.
std::string_view traced_text(std::string_view text) noexcept;

/// Calls `put(bytes, count)` for each piece of the value's encoding, in order.
template <class T, class Put>
void encode_value(const T& value, Put& put) {
  if constexpr (TracedStruct<T>) {
    std::apply([&](const auto&... members) { (encode_value(value.*members.pointer, put), ...); },
               perdure_trace_members(std::type_identity<T>{}));
  } else if constexpr (TracedString<T>) {
    std::string_view text;
    if constexpr (std::is_array_v<T>) {
      text = traced_text({value, std::size(value)});
    } else if constexpr (std::is_pointer_v<T>) {
      if (value != nullptr) text = traced_text(value);
    } else {
      text = traced_text(value);
    }
    if (!text.empty()) put(text.data(), text.size());
    put("", 1);
  } else if constexpr (TracedRange<T>) {
    const std::size_t length = std::size(value);
    if constexpr (traced_length<T> == std::dynamic_extent) {
      // A length that does not fit belongs to an event too large to be written.
      encode_value(static_cast<std::uint32_t>(length), put);
    }
    if constexpr (TracedScalar<TracedElement<T>> &&
                  std::contiguous_iterator<decltype(std::begin(value))>) {
      if (length != 0) put(&*std::begin(value), length * sizeof(TracedElement<T>));
    } else {
      for (const auto& element : value) encode_value(element, put);
    }
  } else if constexpr (TracedScalar<T>) {
    put(&value, sizeof value);
  }
}

template <class T>
constexpr std::size_t most_encoded_bytes();

template <class Member, class Struct>
constexpr std::size_t most_encoded_bytes(const TracedMember<Member Struct::*>&) {
  return most_encoded_bytes<std::remove_cv_t<Member>>();
}

/// No value of the type is encoded in more bytes. For a sequence, it is more than a packet holds.
template <class T>
constexpr std::size_t most_encoded_bytes() {
  if constexpr (TracedStruct<T>) {
    return std::apply([](const auto&... members) { return (most_encoded_bytes(members) + ...); },
                      perdure_trace_members(std::type_identity<T>{}));
  } else if constexpr (TracedString<T>) {
    return max_field_string_bytes + 1;
  } else if constexpr (TracedRange<T> && traced_length<T> == std::dynamic_extent) {
    return std::size_t{1} << 32;
  } else if constexpr (TracedRange<T>) {
    return traced_length<T> * most_encoded_bytes<TracedElement<T>>();
  } else {
    return sizeof(T);
  }
}

/// One event's fields, ready to be written. The event must outlive this.
class EventFields {
 public:
  template <class Event>
  static EventFields of(const Event& event) noexcept {
    return {&event, &encoder_of<Event>};
  }

  /// Where there is this much room, the event need not be measured.
  [[nodiscard]] std::size_t most_bytes() const noexcept { return encoder_->most_bytes; }
  [[nodiscard]] std::size_t bytes() const noexcept { return encoder_->bytes(event_); }
  /// Returns the end of what it wrote.
  std::byte* write(std::byte* out) const noexcept { return encoder_->write(event_, out); }

 private:
  struct Encoder {
    std::size_t most_bytes;
    std::size_t (*bytes)(const void* event);
    std::byte* (*write)(const void* event, std::byte* out);
  };

  template <class Event>
  static std::size_t bytes_of(const void* event) {
    std::size_t size = 0;
    auto measure = [&](const void*, std::size_t count) { size += count; };
    encode_value(*static_cast<const Event*>(event), measure);
    return size;
  }

  /// In one function, `out` stays in a register.
  template <class Event>
  [[gnu::flatten]] static std::byte* write_to(const void* event, std::byte* out) {
    auto copy = [&](const void* bytes, std::size_t count) {
      std::memcpy(out, bytes, count);
      out += count;
    };
    encode_value(*static_cast<const Event*>(event), copy);
    return out;
  }

  template <class Event>
  static constexpr Encoder encoder_of{most_encoded_bytes<Event>(), bytes_of<Event>,
                                      write_to<Event>};

  EventFields(const void* event, const Encoder* encoder) : event_(event), encoder_(encoder) {}

  const void* event_;
  const Encoder* encoder_;
};

}  // namespace perdure::detail
