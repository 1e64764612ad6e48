#include "schema/trace_types.hpp"

#include <zlib.h>

#include <cstdio>
#include <utility>

#include "schema/base/text.hpp"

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

std::string integer_declaration(const FieldType& type) {
  return concat("integer { size = ", type.bytes * 8, type.is_signed() ? "; signed = true" : "",
                type.kind == FieldType::Kind::hex_integer ? "; base = 16" : "", "; }");
}

/// The values are left out if they are 0, 1, 2 and so on.
std::string enum_declaration(const FieldType& type) {
  bool counting = true;
  for (std::size_t i = 0; i < type.labels.size(); ++i) counting &= type.labels[i].value == i;

  std::string text = "enum : " + integer_declaration(type) + " {";
  for (const auto& [name, value] : type.labels) {
    text += " \"" + name + '"';
    if (!counting) {
      text += " = " + (type.is_signed() ? std::to_string(static_cast<std::int64_t>(value))
                                        : std::to_string(value));
    }
    text += ',';
  }
  return text + " }";
}

std::string declaration(const FieldType& type, const std::string& declarator);

/// CTF readers drop a field's leading underscore, which keeps its name clear of their keywords.
std::string member_declaration(const FieldDescription& member) {
  return declaration(member.type, '_' + member.name);
}

/// As in C, the lengths of arrays follow the name, the outermost first.
std::string declaration(const FieldType& type, const std::string& declarator) {
  using enum FieldType::Kind;
  std::string specifier;
  switch (type.kind) {
    case unsigned_integer:
    case signed_integer:
    case hex_integer:
      specifier = integer_declaration(type);
      break;
    case enumeration:
    case signed_enumeration:
      specifier = enum_declaration(type);
      break;
    case floating_point:
      specifier = type.bytes == 4 ? "floating_point { exp_dig = 8; mant_dig = 24; align = 8; }"
                                  : "floating_point { exp_dig = 11; mant_dig = 53; align = 8; }";
      break;
    case string:
      specifier = "string";
      break;
    case array:
      return declaration(type.element(), concat(declarator, '[', type.length, ']'));
    case sequence:
      // CTF keeps a sequence's length in another field. A struct around the two lets them nest.
      specifier = "struct { u32 length; " + declaration(type.element(), "items[length]") + " }";
      break;
    case structure:
      specifier = "struct {";
      for (const FieldDescription& member : type.members)
        specifier += ' ' + member_declaration(member);
      specifier += " }";
      break;
  }
  return specifier + ' ' + declarator + ';';
}

std::string declarations(const std::vector<FieldDescription>& fields) {
  std::string text;
  for (const FieldDescription& field : fields) text += "    " + member_declaration(field) + '\n';
  return text;
}

}  // namespace

FieldType FieldType::array_of(FieldType element, std::uint32_t length) {
  FieldType type{.kind = Kind::array, .length = length};
  type.members.push_back({{}, std::move(element)});
  return type;
}

FieldType FieldType::sequence_of(FieldType element) {
  FieldType type{.kind = Kind::sequence};
  type.members.push_back({{}, std::move(element)});
  return type;
}

FieldType FieldType::struct_of(std::vector<FieldDescription> members) {
  return {.kind = Kind::structure, .members = std::move(members)};
}

const FieldType& FieldType::element() const { return members.front().type; }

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
