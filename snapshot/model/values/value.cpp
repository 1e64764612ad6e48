#include "snapshot/model/values/value.hpp"

#include <algorithm>
#include <cstring>

#include "schema/base/unaligned.hpp"

namespace perdure::detail {
namespace {

std::uint64_t extend(std::uint64_t bits, unsigned count, const Type& type) {
  const unsigned unused = 64 - count;
  if (type.form != Form::signed_integer) return bits << unused >> unused;
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(bits << unused) >> unused);
}

/// The elements from `begin` to `end`, in storage that ends at `limit`.
std::optional<AdjacentElements> extent_between(Address begin, Address end, Address limit,
                                               std::uint64_t element_size) {
  if (end < begin || limit < end || (end - begin) % element_size != 0) return std::nullopt;
  return AdjacentElements{begin, (end - begin) / element_size, (limit - begin) / element_size};
}

std::optional<AdjacentElements> string_extent(const Value& string) {
  constexpr std::uint64_t buffer_offset = 16;
  constexpr std::uint64_t buffer_bytes = 16;
  const Address data = string.anchored(0);
  const bool is_short = data == string.address + string.type->anchor + buffer_offset;
  // Both capacities count the terminator.
  const std::uint64_t capacity =
      is_short ? buffer_bytes / string.type->element->size : string.anchored(2) + 1;
  if (string.anchored(1) >= capacity) return std::nullopt;
  return AdjacentElements{data, string.anchored(1), capacity};
}

std::optional<AdjacentElements> bits_extent(Value bits) {
  const auto words = extent_between(bits.anchored(0), bits.anchored(2), bits.anchored(4), 8);
  if (!words) return std::nullopt;
  const std::uint64_t count = words->count * 64 + static_cast<std::uint32_t>(bits.anchored(3));
  if (count > words->capacity * 64) return std::nullopt;
  return AdjacentElements{words->address, count, words->capacity * 64};
}

/// A stream buffer has a begin, a position and an end for reading, and the same for writing.
std::optional<AdjacentElements> stream_extent(Value stream) {
  const bool writes = stream.anchored(3) != 0;
  const Address end = std::max(stream.anchored(2), stream.anchored(4));
  auto text = extent_between(stream.anchored(writes ? 3 : 0), end, end, stream.type->element->size);
  if (text) text->capacity = 0;
  return text;
}

Held held_at(Value holder, const Type& type) {
  return {.value = holder.part(type, holder.type->payload)};
}

/// `storage` is the offset of the object itself, or of a pointer to it.
Held erased(Memory& memory, Value holder, Address manager, std::uint64_t storage) {
  Held held{.is_empty = manager == 0, .value = {}, .manager = manager};
  const Code* code = held.is_empty ? nullptr : memory.code_at(manager);
  if (code == nullptr || code->managed == nullptr) return held;
  if (!code->in_place) {
    held.allocation = holder.word(storage);
    held.value = value_at(memory, *code->managed, held.allocation);
  } else if (code->managed->size <= holder.type->size - storage) {
    held.value = holder.part(*code->managed, storage);
  }
  return held;
}

}  // namespace

std::optional<std::uint64_t> word_at(Memory& memory, Address address) {
  const std::byte* bytes = memory.find(address, sizeof(std::uint64_t));
  if (bytes == nullptr) return std::nullopt;
  return load_word(address_of(bytes));
}

std::optional<Value> value_at(Memory& memory, const Type& type, Address address) {
  const std::byte* bytes = memory.find(address, type.size);
  if (bytes == nullptr) return std::nullopt;
  return Value{&type, address, bytes};
}

std::optional<Value> value_of(Memory& memory, const Local& local) {
  if (local.place == Local::Place::memory) return value_at(memory, *local.type, local.address);
  if (local.place == Local::Place::computed) return Value{local.type, 0, local.bytes.data()};
  return std::nullopt;
}

std::uint64_t read_integer(Value value) {
  const auto size = static_cast<unsigned>(std::min<std::uint64_t>(value.type->size, 8));
  std::uint64_t bits = 0;
  std::memcpy(&bits, value.bytes, size);
  return extend(bits, 8 * size, *value.type);
}

std::uint64_t read_bit_field(Value object, const Field& field) {
  std::uint64_t bits = 0;
  for (unsigned i = 0; i < field.bit_count; ++i) {
    const unsigned at = field.first_bit + i;
    bits |= (std::to_integer<std::uint64_t>(object.bytes[field.offset + at / 8]) >> at % 8 & 1)
            << i;
  }
  return extend(bits, field.bit_count, *field.type);
}

std::optional<Value> read_field(Memory& memory, Value object, const Field& field) {
  std::uint64_t offset = field.offset;
  if (field.kind == Field::Kind::virtual_base) {
    const auto stored = word_at(memory, object.word(0) - field.offset);
    if (!stored) return std::nullopt;
    offset = *stored;
  }
  if (offset <= object.type->size && field.type->size <= object.type->size - offset) {
    return object.part(*field.type, offset);
  }
  return value_at(memory, *field.type, object.address + offset);
}

std::optional<Value> polymorphic_at(Memory& memory, Address address) {
  auto vtable = word_at(memory, address);
  if (!vtable) return std::nullopt;
  const Type* type = memory.class_of(*vtable);
  if (type == nullptr) {
    // A secondary vtable says how far back the complete object starts.
    const auto offset_to_top = word_at(memory, *vtable - 16);
    if (!offset_to_top) return std::nullopt;
    address += *offset_to_top;
    vtable = word_at(memory, address);
    type = vtable ? memory.class_of(*vtable) : nullptr;
  }
  return type == nullptr ? std::nullopt : value_at(memory, *type, address);
}

std::optional<ShareCounts> read_share_counts(Memory& memory, Value pointer) {
  const std::byte* counts = memory.find(pointer.anchored(1) + 8, 8);
  if (counts == nullptr) return std::nullopt;
  const auto owners = load_unaligned<std::uint32_t>(counts);
  // The owners together count as one observer.
  return ShareCounts{owners, load_unaligned<std::uint32_t>(counts + 4) - (owners != 0 ? 1 : 0)};
}

std::optional<Value> read_target(Memory& memory, Value pointer) {
  const Type* type = pointer.type->element;
  const Address target = pointer.anchored(0);
  if (target == 0 || type == nullptr || type->size == 0) return std::nullopt;
  if (pointer.type->form == Form::weak_pointer) {
    const auto counts = read_share_counts(memory, pointer);
    if (!counts || counts->owners == 0) return std::nullopt;
  }
  if (type->is_polymorphic) {
    if (const auto object = polymorphic_at(memory, target)) return object;
  }
  return value_at(memory, *type, target);
}

Held read_held(Memory& memory, Value holder) {
  constexpr Held empty{.is_empty = true, .value = {}};
  constexpr std::uint8_t valueless = 0xff;
  const Type& type = *holder.type;
  const auto tag = [&] { return std::to_integer<std::uint8_t>(holder.bytes[type.anchor]); };
  switch (type.form) {
    case Form::optional:
      if (tag() == 0) return empty;
      return tag() == 1 ? held_at(holder, *type.element) : Held{};
    case Form::variant:
      if (tag() == valueless) return empty;
      return tag() < type.parameters.size() ? held_at(holder, *type.parameters[tag()]) : Held{};
    case Form::control_block:
      if (load_unaligned<std::uint32_t>(holder.bytes + type.anchor) == 0) return empty;
      return held_at(holder, *type.element);
    case Form::any:
      return erased(memory, holder, holder.anchored(0), type.anchor + 8);
    case Form::function_object:
      return erased(memory, holder, holder.anchored(2), type.anchor);
    default:
      return {};
  }
}

std::optional<AdjacentElements> read_extent(const Value& container) {
  const Type& type = *container.type;
  switch (type.form) {
    case Form::string:
      return string_extent(container);
    case Form::string_view:
      return AdjacentElements{container.anchored(1), container.anchored(0)};
    case Form::vector:
      return extent_between(container.anchored(0), container.anchored(1), container.anchored(2),
                            type.element->size);
    case Form::span:
      return AdjacentElements{container.anchored(0),
                              type.size == 8 ? type.length : container.anchored(1)};
    case Form::bit_vector:
      return bits_extent(container);
    default:
      return type.role == Role::string_stream ? stream_extent(container) : std::nullopt;
  }
}

}  // namespace perdure::detail
