#include "replay/trace/encoding.hpp"

#include <algorithm>
#include <cstdint>

#include "schema/base/unaligned.hpp"

namespace perdure::detail {
namespace {

using TypeKind = replay::Type::Kind;

TypeKind public_kind(FieldType::Kind kind) {
  using enum FieldType::Kind;
  switch (kind) {
    case unsigned_integer:
    case signed_integer:
    case hex_integer:
      return TypeKind::integer;
    case enumeration:
    case signed_enumeration:
      return TypeKind::enumeration;
    case floating_point:
      return TypeKind::real;
    case string:
      return TypeKind::string;
    case array:
      return TypeKind::array;
    case sequence:
      return TypeKind::sequence;
    case structure:
      break;
  }
  return TypeKind::structure;
}

replay::Type public_type(const FieldDescription& field) {
  replay::Type type{.kind = public_kind(field.type.kind),
                    .name = field.name,
                    .bytes = field.type.bytes,
                    .is_signed = field.type.is_signed(),
                    .is_hex = field.type.kind == FieldType::Kind::hex_integer,
                    .length = field.type.length};
  for (const auto& [name, value] : field.type.labels) type.labels.push_back({name, value, value});
  for (const FieldDescription& member : field.type.members) {
    type.parts.push_back(public_type(member));
  }
  if (type.kind > TypeKind::real) settle_size(type);
  return type;
}

SequenceLength prefix_at(const char* at) { return load_unaligned<SequenceLength>(at); }

/// Calls `on_number` with the place and size of each number, before anything depends on its value.
/// With `skip_fixed`, it leaves out those in values whose size is known.
template <bool skip_fixed, class OnNumber>
const char* walk_value(const replay::Type& type, const char* at, const char* limit,
                       const OnNumber& on_number) {
  const auto room = static_cast<std::size_t>(limit - at);
  if (type.kind <= TypeKind::real || (skip_fixed && type.bytes != replay::Type::varies)) {
    if (type.bytes > room) return nullptr;
    on_number(at, type.bytes);
    return at + type.bytes;
  }
  if (type.kind == TypeKind::string) {
    const auto* zero = static_cast<const char*>(std::memchr(at, '\0', room));
    return zero == nullptr ? nullptr : zero + 1;
  }
  if (type.kind == TypeKind::sequence || type.kind == TypeKind::variant) {
    if (room < sizeof(SequenceLength)) return nullptr;
    on_number(at, sizeof(SequenceLength));
    if (type.kind == TypeKind::variant && prefix_at(at) >= type.parts.size()) return nullptr;
  }
  const Parts parts{type, at};
  at = parts.begin();
  for (std::size_t i = 0; i < parts.count() && at != nullptr; ++i) {
    at = walk_value<skip_fixed>(parts.type(i), at, limit, on_number);
  }
  return at;
}

}  // namespace

replay::Type type_of_fields(const std::vector<FieldDescription>& fields) {
  return public_type({{}, FieldType::struct_of(fields)});
}

void settle_size(replay::Type& type) {
  // No event holds a larger value. Leaving its size open keeps sums and products from overflowing.
  constexpr std::size_t largest = std::size_t{1} << 31;
  type.bytes = replay::Type::varies;
  if (type.kind != TypeKind::array && type.kind != TypeKind::structure) return;
  std::size_t bytes = 0;
  for (const replay::Type& part : type.parts) bytes += std::min(part.bytes, largest);
  if (type.kind == TypeKind::array) bytes *= std::min(type.length, largest);
  if (bytes < largest) type.bytes = bytes;
}

Parts::Parts(const replay::Type& type, const char* value)
    : begin_(value), types_(type.parts.data()) {
  if (type.kind == TypeKind::structure) {
    stride_ = 1;
    count_ = type.parts.size();
  } else if (type.kind == TypeKind::array) {
    count_ = type.length;
  } else if (type.kind == TypeKind::sequence) {
    begin_ += sizeof(SequenceLength);
    count_ = prefix_at(value);
  } else {
    begin_ += sizeof(SequenceLength);
    types_ += prefix_at(value);
  }
}

const char* checked_end_of(const replay::Type& type, const char* at, const char* limit) {
  return walk_value<true>(type, at, limit, [](const char*, std::size_t) {});
}

const char* swap_bytes_of(const replay::Type& type, char* at, const char* limit) {
  return walk_value<false>(type, at, limit, [at](const char* number, std::size_t bytes) {
    char* first = at + (number - at);
    std::reverse(first, first + bytes);
  });
}

const char* end_of(const replay::Type& type, const char* at) {
  if (type.bytes != replay::Type::varies) return at + type.bytes;
  if (type.kind == TypeKind::string) return at + std::strlen(at) + 1;
  const Parts parts{type, at};
  at = parts.begin();
  for (std::size_t i = 0; i < parts.count(); ++i) at = end_of(parts.type(i), at);
  return at;
}

}  // namespace perdure::detail
