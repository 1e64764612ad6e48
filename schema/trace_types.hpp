#pragma once

// What a trace says about itself: its clock, and the types of its events.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schema/trace_packet.hpp"

namespace perdure::detail {

inline constexpr std::uint32_t trace_format_version = 2;

/// Event type ids are below this.
inline constexpr std::size_t max_event_types = 4096;
/// How many arrays, sequences and structs may lie around a value, not counting its event.
inline constexpr std::size_t max_type_depth = 16;
inline constexpr std::size_t max_trace_name_bytes = 255;
inline constexpr std::size_t max_metadata_text_bytes = 16 * 1024 * 1024;

/// An enumeration's name for one value. A negative value is extended to 64 bits.
struct EnumLabel {
  std::string name;
  std::uint64_t value = 0;

  friend bool operator==(const EnumLabel&, const EnumLabel&) = default;
};

/// Names of facilities, events, fields and labels have only ASCII letters, digits and underscores.
/// It is a template only so that it and `FieldType` can contain each other.
template <class Type>
struct NamedField {
  std::string name;
  Type type;
};

struct FieldType;
using FieldDescription = NamedField<FieldType>;

/// A value of any type takes at least one byte, and follows the one before without padding.
struct FieldType {
  enum class Kind : std::uint8_t {
    unsigned_integer,
    signed_integer,
    /// Unsigned, and shown in base 16.
    hex_integer,
    enumeration,
    signed_enumeration,
    floating_point,
    /// Ends at its first zero byte.
    string,
    /// `length` elements.
    array,
    /// A `SequenceLength`, and that many elements.
    sequence,
    structure
  };

  Kind kind = Kind::string;
  /// 1, 2, 4 or 8 for an integer or an enumeration, 4 or 8 for a float, and otherwise 0.
  std::uint8_t bytes = 0;
  /// An enumeration has at least one. Its field may also hold a value that has none.
  std::vector<EnumLabel> labels{};
  /// An array's, which is at least 1.
  std::uint32_t length = 0;
  /// A struct's members, of which it has at least one. An array or a sequence has exactly one
  /// here, without a name, for its elements.
  std::vector<FieldDescription> members{};

  static FieldType array_of(FieldType element, std::uint32_t length);
  static FieldType sequence_of(FieldType element);
  static FieldType struct_of(std::vector<FieldDescription> members);

  /// For an array or a sequence.
  [[nodiscard]] const FieldType& element() const;
  [[nodiscard]] bool is_enumeration() const {
    return kind == Kind::enumeration || kind == Kind::signed_enumeration;
  }
  /// For an integer or an enumeration.
  [[nodiscard]] bool is_signed() const {
    return kind == Kind::signed_integer || kind == Kind::signed_enumeration;
  }
};

using SequenceLength = std::uint32_t;

struct EventDescription {
  std::uint16_t id = 0;
  /// The facility's name, a colon, and the event's own.
  std::string name;
  std::vector<FieldDescription> fields;
};

/// A named list of event types, whose ids are consecutive.
struct Facility {
  std::string name;
  std::vector<EventDescription> events;
};

/// The straight line from cycles to Unix time that was measured when the trace began.
struct NominalClock {
  std::uint64_t cycles_per_second = 1;
  /// Cycle 0 came this many seconds, and then this many cycles, after the Unix epoch.
  std::uint64_t offset_seconds = 0;
  std::uint64_t offset_cycles = 0;
};

struct TraceDescription {
  TraceId id{};
  NominalClock clock;
  std::vector<EventDescription> events;
};

/// The trace's `metadata` file, in CTF's description language.
std::string metadata_text(const TraceDescription& trace);

/// How every version's metadata begins. The version's number follows.
inline constexpr std::string_view metadata_signature =
    "/* CTF 1.8 */\n\nenv {\n  tracer_name = \"perdure\";\n  format_version = ";

/// Tells versions of a facility apart. It covers the events' names and fields, but not their ids.
std::uint32_t facility_checksum(std::span<const EventDescription> events);

/// The id in the usual form of a UUID.
std::string to_string(const TraceId& id);

}  // namespace perdure::detail
