#include "runtime/trace/description.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "schema/base/printable.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

constexpr std::size_t max_fields_bytes =
    max_packet_content_bytes - sizeof(PacketHeader) - sizeof(EventHeader);

/// `what` is a kind of name, and `where` says whose it is.
void check_trace_name(std::string_view name, std::string_view what, std::string_view where = {}) {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  if (name.empty() || name.size() > max_trace_name_bytes ||
      name.find_first_not_of(allowed) != std::string_view::npos) {
    fail(Errc::invalid_argument, "the ", what, " name `",
         printable(name.substr(0, max_trace_name_bytes)), '`', where.empty() ? "" : " in ", where,
         " must have 1 to ", max_trace_name_bytes, " ASCII letters, digits and underscores");
  }
}

template <class Named>
void check_unique(const std::vector<Named>& earlier, std::string_view name,
                  std::string_view where) {
  if (std::ranges::find(earlier, name, &Named::name) != earlier.end()) {
    fail(Errc::invalid_argument, where, " has `", name, "` twice");
  }
}

/// The size of the type's smallest value.
std::size_t least_bytes(const FieldType& type) {
  using enum FieldType::Kind;
  if (type.kind == string) return 1;
  if (type.kind == sequence) return sizeof(SequenceLength);
  if (type.kind == array) return type.length * least_bytes(type.element());
  std::size_t bytes = type.bytes;
  for (const FieldDescription& member : type.members) bytes += least_bytes(member.type);
  return bytes;
}

void check_fits_an_event(std::size_t bytes, std::string_view path) {
  if (bytes > max_fields_bytes) {
    fail(Errc::limit_exceeded, path, " takes at least ", bytes,
         " bytes, and an event's fields may take ", max_fields_bytes);
  }
}

}  // namespace

void TypeDescriber::integer(std::uint8_t bytes, bool is_signed) {
  type_ = {is_signed ? FieldType::Kind::signed_integer : FieldType::Kind::unsigned_integer, bytes};
}

void TypeDescriber::hex_integer() { type_ = {FieldType::Kind::hex_integer, sizeof(TraceHex)}; }

void TypeDescriber::floating_point(std::uint8_t bytes) {
  type_ = {FieldType::Kind::floating_point, bytes};
}

void TypeDescriber::enumeration(std::uint8_t bytes, bool is_signed,
                                std::span<const TracedLabel> labels) {
  type_ = {is_signed ? FieldType::Kind::signed_enumeration : FieldType::Kind::enumeration, bytes};
  for (const auto& [name, value] : labels) {
    check_trace_name(name, "label", path_);
    check_unique(type_.labels, name, path_);
    type_.labels.push_back({std::string{name}, value});
  }
}

void TypeDescriber::string() { type_ = {FieldType::Kind::string}; }

void TypeDescriber::array(std::size_t length, Describe element) {
  if (length == 0) fail(Errc::invalid_argument, path_, " is an array of no elements");
  FieldType element_type = nested("[]", element);
  check_fits_an_event(length * least_bytes(element_type), path_);
  type_ = FieldType::array_of(std::move(element_type), length);
}

void TypeDescriber::sequence(Describe element) {
  type_ = FieldType::sequence_of(nested("[]", element));
}

void TypeDescriber::member(std::string_view name, Describe describe) {
  check_trace_name(name, "field", path_);
  // The underscore that keeps every other name clear of CTF's keywords turns these into keywords.
  if (name == "Bool" || name == "Complex" || name == "Imaginary") {
    fail(Errc::invalid_argument, "CTF reserves the field name `", name, "` in ", path_,
         "; rename the member");
  }
  check_unique(type_.members, name, path_);
  type_.kind = FieldType::Kind::structure;
  type_.members.push_back({std::string{name}, nested(concat('.', name), describe)});
}

FieldType TypeDescriber::nested(std::string_view path_suffix, Describe describe) const {
  if (depth_ > max_type_depth) {
    fail(Errc::limit_exceeded, path_, " is nested too deeply: at most ", max_type_depth,
         " arrays, sequences and structs may lie around a value, and no type may contain itself");
  }
  const std::string path = concat(path_, path_suffix);
  FieldType type;
  TypeDescriber describer{type, path, depth_ + 1};
  describe(describer);
  return type;
}

std::string_view traced_text(std::string_view text) noexcept {
  std::size_t length = std::min(text.size(), max_field_string_bytes);
  // The bytes of a character after its first, of which there are at most three, are 10xxxxxx.
  while (length < text.size() && length > max_field_string_bytes - 3 &&
         (text[length] & 0xC0) == 0x80) {
    --length;
  }
  text = text.substr(0, length);
  return text.substr(0, text.find('\0'));
}

Facility describe_facility(std::string_view name, std::initializer_list<EventDeclaration> events,
                           std::uint16_t first_id) {
  check_trace_name(name, "facility");
  Facility facility{std::string{name}, {}};
  for (const EventDeclaration& event : events) {
    check_trace_name(event.name, "event", name);
    std::string full_name = concat(name, ':', event.name);
    check_unique(facility.events, full_name, name);

    FieldType fields = FieldType::struct_of({});
    TypeDescriber describer{fields, full_name, 0};
    event.describe(describer);
    check_fits_an_event(least_bytes(fields), full_name);
    facility.events.push_back({first_id++, std::move(full_name), std::move(fields.members)});
  }
  return facility;
}

}  // namespace perdure::detail
