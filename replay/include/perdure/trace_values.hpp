#pragma once

// The types and values of a trace's fields. <perdure/trace_reader.hpp> reads the events.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perdure::replay {

/// The type of a field, or of all an event's fields together.
struct Type {
  enum class Kind : std::uint8_t {
    integer,
    enumeration,
    real,
    string,
    array,
    sequence,
    structure,
    variant,  ///< One of its `parts`. Only other producers' traces have these.
  };

  /// An enumeration's name for the values from `first` to `last`, which are signed if it is.
  struct Label {
    std::string name;
    std::uint64_t first = 0;
    std::uint64_t last = 0;
  };

  static constexpr std::size_t varies = std::numeric_limits<std::size_t>::max();

  Kind kind = Kind::structure;
  /// Its name in the structure or variant around it, if any.
  std::string name{};
  /// The size of every value, or `varies`.
  std::size_t bytes = 0;
  bool is_signed = false;
  /// The integer is best shown in hexadecimal.
  bool is_hex = false;
  std::vector<Label> labels{};
  /// An array's number of elements.
  std::size_t length = 0;
  /// A structure's members, a variant's choices, or the one type of all the elements.
  std::vector<Type> parts{};

  /// An integer or an enumeration.
  [[nodiscard]] bool is_integral() const { return kind <= Kind::enumeration; }

  /// For people, such as `u16`, `string[]` or `{host: string, port: u16}`.
  [[nodiscard]] std::string text() const;
};

/// A view of one value in an event, valid as long as the event is. Asking for what its type does
/// not have throws `Error` with `Errc::invalid_argument`.
class Value {
 public:
  [[nodiscard]] const Type& type() const { return *type_; }

  /// An integer or enumeration. A negative one is extended to 64 bits, in two's complement.
  [[nodiscard]] std::uint64_t as_uint() const {
    if (!type_->is_integral()) refuse("an integer");
    std::uint64_t bits = 0;
    std::memcpy(&bits, data_, sizeof bits);  // The reader keeps room after each event for this.
    const std::size_t unused = 64 - 8 * type_->bytes;
    bits <<= unused;
    return type_->is_signed ? static_cast<std::int64_t>(bits) >> unused : bits >> unused;
  }
  [[nodiscard]] std::int64_t as_int() const { return static_cast<std::int64_t>(as_uint()); }
  [[nodiscard]] bool is_negative() const { return type_->is_signed && as_int() < 0; }

  /// A real, or the nearest double to an integer.
  [[nodiscard]] double as_double() const;

  /// Any bytes but zero; they need not be UTF-8.
  [[nodiscard]] std::string_view as_string() const {
    if (type_->kind != Type::Kind::string) refuse("a string");
    return data_;
  }

  /// An enumeration's first label for this value. Empty if there is none, and for other types.
  [[nodiscard]] std::string_view label() const;

  /// A structure's members, the elements of an array or sequence, or the one choice of a variant.
  /// Empty for other types.
  [[nodiscard]] std::vector<Value> parts() const;

  /// For people: a string as it is, a label, a number in its base, `[1, 2]` or `{a=1, b="x"}`.
  /// Control characters are not escaped.
  [[nodiscard]] std::string text() const;

 private:
  friend class Event;
  Value(const Type& type, const char* data) : type_(&type), data_(data) {}
  [[noreturn]] void refuse(const char* wanted) const;

  const Type* type_;
  const char* data_;
};

struct EventType;

/// A path into one event type of one trace, resolved to offsets. It serves every tracefile of that
/// trace, and is valid as long as the `TraceSet` is.
class Field {
 public:
  [[nodiscard]] const Type& type() const { return *type_; }

 private:
  friend class Event;
  friend struct EventType;

  /// Moves on by `offset`, and then past a value of `type`, or into its part number `part`.
  struct Step {
    std::size_t offset = 0;
    const Type* type = nullptr;
    std::optional<std::size_t> part;
  };

  Field() = default;
  /// Null where this event's sequence is too short, or its variant holds another choice.
  [[nodiscard]] const char* walk(const char* fields) const;

  const EventType* event_type_ = nullptr;
  const Type* type_ = nullptr;
  std::vector<Step> steps_;
  std::size_t offset_ = 0;
};

/// A kind of event in one trace. Several may have one name: those of different traces, and those
/// of two versions of a facility.
struct EventType {
  /// Such as `task:step`.
  std::string name;
  /// Its place in `TraceSet::event_types()`, for keeping fields or counts in a vector.
  std::size_t index = 0;
  /// A structure.
  Type fields;

  /// Resolves a path such as `latency_us`, `source.port` or `hops[2].host`. Do it once, not for
  /// each event. Throws `Errc::invalid_argument`, listing the fields, if there is no such field.
  [[nodiscard]] Field field(std::string_view path) const;
  [[nodiscard]] std::optional<Field> find_field(std::string_view path) const;
};

}  // namespace perdure::replay
