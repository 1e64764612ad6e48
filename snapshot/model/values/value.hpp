#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "snapshot/model/address.hpp"
#include "snapshot/model/values/description.hpp"

// Readers of C++ values, for a coroutine in this process and for a snapshot file alike. Any value
// may be garbage: a reader touches only what `Memory` gives it, and always ends.

namespace perdure::detail {

/// A coroutine's memory, and what is known about the executable that it ran in.
class Memory {
 public:
  virtual ~Memory() = default;

  /// The `size` bytes at `address`, or null unless all lie in the stack, the root, one allocation
  /// or one constant. They stay where they are for as long as this object lasts.
  virtual const std::byte* find(Address address, std::uint64_t size) = 0;
  /// As in `TypedDescription::classes`, or null.
  virtual const Type* class_of(Address vtable) = 0;
  /// As in `TypedDescription::code`, or null.
  virtual const Code* code_at(Address address) = 0;
};

/// An object whose `type->size` bytes can be read.
struct Value {
  const Type* type = nullptr;
  /// Where the coroutine sees it. A computed local counts from 0.
  Address address = 0;
  const std::byte* bytes = nullptr;

  /// The subobject of type `inner` at `offset`.
  [[nodiscard]] Value part(const Type& inner, std::uint64_t offset) const {
    return {&inner, address + offset, bytes + offset};
  }
  [[nodiscard]] std::uint64_t word(std::uint64_t offset) const {
    return load_word(address_of(bytes + offset));
  }
  /// Word `index` from the type's anchor. Word 0 of any kind of pointer is its target.
  [[nodiscard]] std::uint64_t anchored(std::uint64_t index) const {
    return word(type->anchor + 8 * index);
  }
};

std::optional<std::uint64_t> word_at(Memory& memory, Address address);
std::optional<Value> value_at(Memory& memory, const Type& type, Address address);

/// Nothing if the local is optimized out or unreadable. The value may point into `local`.
std::optional<Value> value_of(Memory& memory, const Local& local);

/// An integer or boolean of at most 8 bytes, sign-extended if it is signed.
std::uint64_t read_integer(Value value);

/// A bit field of `object`, sign-extended if it is signed.
std::uint64_t read_bit_field(Value object, const Field& field);

/// Any other field. Only a base can be unreadable.
std::optional<Value> read_field(Memory& memory, Value object, const Field& field);

/// The complete object whose polymorphic base, of any type, is at `address`.
std::optional<Value> polymorphic_at(Memory& memory, Address address);

/// The counts in a shared or weak pointer's control block.
struct ShareCounts {
  std::uint32_t owners = 0;
  std::uint32_t observers = 0;
};
std::optional<ShareCounts> read_share_counts(Memory& memory, Value pointer);

/// What a pointer, reference or smart pointer points to, with its dynamic type. Nothing if it is
/// null, expired, unreadable, or points to `void` or to a class that is only declared.
std::optional<Value> read_target(Memory& memory, Value pointer);

/// What an optional, variant, any, `std::function` or control block holds.
struct Held {
  bool is_empty = false;
  /// Absent if the holder is empty, is garbage, or holds something unknown or unreadable.
  std::optional<Value> value;
  /// The allocation that holds the value, if it does not lie in the holder.
  Address allocation = 0;
  /// The function that manages the content of an any or `std::function`.
  Address manager = 0;
};
Held read_held(Memory& memory, Value holder);

/// Adjacent elements, which need not be readable.
struct AdjacentElements {
  Address address = 0;
  std::uint64_t count = 0;
  /// How many fit in the storage that the container owns. Zero for a view.
  std::uint64_t capacity = 0;
};

/// The elements of a string, string view, vector, span or string stream, or the bits of a bit
/// vector, from the lowest of each byte. Nothing if its words contradict each other.
std::optional<AdjacentElements> read_extent(const Value& container);

}  // namespace perdure::detail
