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

inline constexpr std::uint32_t trace_format_version = 1;

/// Event type ids are below this.
inline constexpr std::size_t max_event_types = 4096;

struct FieldType {
  enum class Kind : std::uint8_t {
    unsigned_integer,
    signed_integer,
    hex_integer,
    enumeration,
    string
  };

  Kind kind = Kind::string;
  /// 1, 2, 4 or 8, and 0 for a string, which ends at its first zero byte.
  std::uint8_t bytes = 0;
  /// An enumeration's names for 0, 1 and so on.
  std::vector<std::string> labels{};
};

/// Names of fields and labels have only ASCII letters, digits and underscores.
struct FieldDescription {
  std::string name;
  FieldType type;
};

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
