#include "schema/trace_types.hpp"

#include <zlib.h>

#include <cstdio>

#include "schema/text.hpp"

namespace perdure::detail {
namespace {

constexpr std::string_view aliases = R"(
typealias integer { size = 8; } := u8;
typealias integer { size = 16; } := u16;
typealias integer { size = 32; } := u32;
typealias integer { size = 64; } := u64;
)";

constexpr std::string_view packet_header = R"(
  packet.header := struct {
    u32 magic;
    u8 uuid[16];
    u32 stream_id;
    u64 stream_instance_id;
  };
)";

constexpr std::string_view stream = R"(
typealias integer { size = 64; map = clock.cycles.value; } := cycles_t;

stream {
  id = 0;
  packet.context := struct {
    cycles_t timestamp_begin;
    cycles_t timestamp_end;
    u64 content_size;
    u64 packet_size;
    u64 packet_seq_num;
    u64 events_discarded;
    u64 thread_id;
  };
  event.header := struct {
    u16 id;
    cycles_t timestamp;
  };
  event.context := struct {
    u16 _cpu;
  };
};
)";

std::string declaration(const FieldType& type) {
  using enum FieldType::Kind;
  if (type.kind == string) return "string";
  std::string integer = concat("integer { size = ", type.bytes * 8,
                               type.kind == signed_integer ? "; signed = true" : "",
                               type.kind == hex_integer ? "; base = 16" : "", "; }");
  if (type.kind != enumeration) return integer;

  std::string text = "enum : " + integer + " {";
  for (const std::string& label : type.labels) text += " \"" + label + "\",";
  return text + " }";
}

/// CTF readers drop a field's leading underscore, which keeps its name clear of their keywords.
std::string declarations(const std::vector<FieldDescription>& fields) {
  std::string text;
  for (const auto& [name, type] : fields) text += "    " + declaration(type) + " _" + name + ";\n";
  return text;
}

}  // namespace

std::string metadata_text(const TraceDescription& trace) {
  std::string text = concat(metadata_signature, trace_format_version, ";\n};\n", aliases);
  text += concat("\ntrace {\n  major = 1;\n  minor = 8;\n  uuid = \"", to_string(trace.id),
                 "\";\n  byte_order = le;", packet_header, "};\n");
  text +=
      concat("\nclock {\n  name = cycles;\n  freq = ", trace.clock.cycles_per_second,
             ";\n  offset_s = ", trace.clock.offset_seconds,
             ";\n  offset = ", trace.clock.offset_cycles, ";\n  absolute = true;\n};\n", stream);
  for (const EventDescription& event : trace.events) {
    text += concat("\nevent {\n  name = \"", event.name, "\";\n  id = ", event.id,
                   ";\n  stream_id = 0;\n  fields := struct {\n", declarations(event.fields),
                   "  };\n};\n");
  }
  return text;
}

std::uint32_t facility_checksum(std::span<const EventDescription> events) {
  std::string text;
  for (const EventDescription& event : events)
    text += event.name + '\n' + declarations(event.fields);
  return crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size());
}

std::string to_string(const TraceId& id) {
  std::string text;
  for (std::size_t i = 0; i < id.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    std::array<char, 3> digits{};
    std::snprintf(digits.data(), digits.size(), "%02x", id[i]);
    text += digits.data();
  }
  return text;
}

}  // namespace perdure::detail
