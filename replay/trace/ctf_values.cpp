#include "replay/trace/ctf_values.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "replay/trace/encoding.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

replay::Type converted_type(const bt_field_class* from, const char* name);

std::vector<replay::Type::Label> signed_labels(const bt_field_class* from, std::uint64_t index) {
  const auto* mapping =
      bt_field_class_enumeration_signed_borrow_mapping_by_index_const(from, index);
  const auto* ranges = bt_field_class_enumeration_signed_mapping_borrow_ranges_const(mapping);
  std::vector<replay::Type::Label> labels(
      bt_integer_range_set_get_range_count(bt_integer_range_set_signed_as_range_set_const(ranges)));
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const auto* range = bt_integer_range_set_signed_borrow_range_by_index_const(ranges, i);
    labels[i] = {bt_field_class_enumeration_mapping_get_label(
                     bt_field_class_enumeration_signed_mapping_as_mapping_const(mapping)),
                 static_cast<std::uint64_t>(bt_integer_range_signed_get_lower(range)),
                 static_cast<std::uint64_t>(bt_integer_range_signed_get_upper(range))};
  }
  return labels;
}

std::vector<replay::Type::Label> unsigned_labels(const bt_field_class* from, std::uint64_t index) {
  const auto* mapping =
      bt_field_class_enumeration_unsigned_borrow_mapping_by_index_const(from, index);
  const auto* ranges = bt_field_class_enumeration_unsigned_mapping_borrow_ranges_const(mapping);
  std::vector<replay::Type::Label> labels(bt_integer_range_set_get_range_count(
      bt_integer_range_set_unsigned_as_range_set_const(ranges)));
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const auto* range = bt_integer_range_set_unsigned_borrow_range_by_index_const(ranges, i);
    labels[i] = {bt_field_class_enumeration_mapping_get_label(
                     bt_field_class_enumeration_unsigned_mapping_as_mapping_const(mapping)),
                 bt_integer_range_unsigned_get_lower(range),
                 bt_integer_range_unsigned_get_upper(range)};
  }
  return labels;
}

bool is_class(const bt_field_class* from, bt_field_class_type type) {
  return bt_field_class_type_is(bt_field_class_get_type(from), type) == BT_TRUE;
}

void convert_integer(const bt_field_class* from, replay::Type& type) {
  type.kind = replay::Type::Kind::integer;
  type.bytes = std::bit_ceil((bt_field_class_integer_get_field_value_range(from) + 7) / 8);
  type.is_signed = is_class(from, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER);
  type.is_hex = bt_field_class_integer_get_preferred_display_base(from) ==
                BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL;
  if (!is_class(from, BT_FIELD_CLASS_TYPE_ENUMERATION)) return;
  type.kind = replay::Type::Kind::enumeration;
  for (std::uint64_t i = 0; i < bt_field_class_enumeration_get_mapping_count(from); ++i) {
    const auto labels = type.is_signed ? signed_labels(from, i) : unsigned_labels(from, i);
    type.labels.insert(type.labels.end(), labels.begin(), labels.end());
  }
}

/// `from` may be null, for a structure that the trace does not have.
void add_members(const bt_field_class* from, replay::Type& type) {
  if (from == nullptr) return;
  for (std::uint64_t i = 0; i < bt_field_class_structure_get_member_count(from); ++i) {
    const auto* member = bt_field_class_structure_borrow_member_by_index_const(from, i);
    type.parts.push_back(
        converted_type(bt_field_class_structure_member_borrow_field_class_const(member),
                       bt_field_class_structure_member_get_name(member)));
  }
}

void add_choices(const bt_field_class* from, replay::Type& type) {
  for (std::uint64_t i = 0; i < bt_field_class_variant_get_option_count(from); ++i) {
    const auto* choice = bt_field_class_variant_borrow_option_by_index_const(from, i);
    type.parts.push_back(
        converted_type(bt_field_class_variant_option_borrow_field_class_const(choice),
                       bt_field_class_variant_option_get_name(choice)));
  }
}

replay::Type converted_type(const bt_field_class* from, const char* name) {
  using enum replay::Type::Kind;
  replay::Type type{.name = name};
  if (is_class(from, BT_FIELD_CLASS_TYPE_INTEGER)) {
    convert_integer(from, type);
    return type;
  }
  if (is_class(from, BT_FIELD_CLASS_TYPE_REAL)) {
    type.kind = real;
    type.bytes = is_class(from, BT_FIELD_CLASS_TYPE_SINGLE_PRECISION_REAL) ? 4 : 8;
    return type;
  }
  if (is_class(from, BT_FIELD_CLASS_TYPE_STRING)) {
    type.kind = string;
  } else if (is_class(from, BT_FIELD_CLASS_TYPE_ARRAY)) {
    type.kind = is_class(from, BT_FIELD_CLASS_TYPE_STATIC_ARRAY) ? array : sequence;
    if (type.kind == array) type.length = bt_field_class_array_static_get_length(from);
    type.parts = {converted_type(bt_field_class_array_borrow_element_field_class_const(from), "")};
  } else if (is_class(from, BT_FIELD_CLASS_TYPE_VARIANT)) {
    type.kind = variant;
    add_choices(from, type);
  } else if (is_class(from, BT_FIELD_CLASS_TYPE_STRUCTURE)) {
    add_members(from, type);
  } else {
    fail(Errc::unsupported, "the field `", name, "` has a type that CTF 1.8 does not");
  }
  settle_size(type);
  return type;
}

/// The conversion may crash on a deeper type, but the process that reads its result must not.
void limit_depth(const replay::Type& type, std::size_t depth) {
  constexpr std::size_t most = 64;
  if (depth > most) fail(Errc::limit_exceeded, "a field is nested more than ", most, " deep");
  for (const replay::Type& part : type.parts) limit_depth(part, depth + 1);
}

template <class Number>
void append_number(std::string& out, Number number, std::size_t bytes = sizeof(Number)) {
  out.append(reinterpret_cast<const char*>(&number), bytes);
}

void append_value(std::string& out, const replay::Type& type, const bt_field* value);

/// Takes the types of the members from the start of `types`. `value` may be null.
void append_members(std::string& out, std::span<const replay::Type>& types, const bt_field* value) {
  if (value == nullptr) return;
  const auto count = bt_field_class_structure_get_member_count(bt_field_borrow_class_const(value));
  for (std::uint64_t i = 0; i < count; ++i) {
    append_value(out, types[i], bt_field_structure_borrow_member_field_by_index_const(value, i));
  }
  types = types.subspan(count);
}

void append_value(std::string& out, const replay::Type& type, const bt_field* value) {
  using enum replay::Type::Kind;
  switch (type.kind) {
    case integer:
    case enumeration:
      if (!type.is_signed) {
        return append_number(out, bt_field_integer_unsigned_get_value(value), type.bytes);
      }
      return append_number(out, bt_field_integer_signed_get_value(value), type.bytes);
    case real:
      if (type.bytes == 4)
        return append_number(out, bt_field_real_single_precision_get_value(value));
      return append_number(out, bt_field_real_double_precision_get_value(value));
    case string:
      // Version 2.0.4 reuses fields, and leaves the old text in one that is now empty.
      out.append(bt_field_string_get_length(value) == 0 ? "" : bt_field_string_get_value(value));
      return out.push_back('\0');
    case sequence:
      append_number<SequenceLength>(out, bt_field_array_get_length(value));
      [[fallthrough]];
    case array:
      for (std::uint64_t i = 0; i < bt_field_array_get_length(value); ++i) {
        append_value(out, type.parts.front(),
                     bt_field_array_borrow_element_field_by_index_const(value, i));
      }
      return;
    case variant: {
      const std::uint64_t choice = bt_field_variant_get_selected_option_index(value);
      append_number<SequenceLength>(out, choice);
      return append_value(out, type.parts[choice],
                          bt_field_variant_borrow_selected_option_field_const(value));
    }
    case structure:
      std::span<const replay::Type> members = type.parts;
      return append_members(out, members, value);
  }
}

}  // namespace

replay::Type converted_fields(const bt_event_class* event_class) {
  replay::Type fields;
  add_members(bt_event_class_borrow_payload_field_class_const(event_class), fields);

  replay::Type context{.name = "context"};
  while (std::ranges::count(fields.parts, context.name, &replay::Type::name) > 0) {
    context.name += '_';
  }
  add_members(bt_stream_class_borrow_event_common_context_field_class_const(
                  bt_event_class_borrow_stream_class_const(event_class)),
              context);
  add_members(bt_event_class_borrow_specific_context_field_class_const(event_class), context);
  settle_size(context);
  if (!context.parts.empty()) fields.parts.push_back(std::move(context));
  for (const replay::Type& field : fields.parts) limit_depth(field, 0);
  settle_size(fields);
  return fields;
}

void append_fields(std::string& out, const replay::Type& fields, const bt_event* event) {
  std::span<const replay::Type> rest = fields.parts;
  append_members(out, rest, bt_event_borrow_payload_field_const(event));
  if (rest.empty()) return;
  rest = rest.front().parts;
  append_members(out, rest, bt_event_borrow_common_context_field_const(event));
  append_members(out, rest, bt_event_borrow_specific_context_field_const(event));
}

}  // namespace perdure::detail
