#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace perdure::detail {

/// A location in a process, which need not be this one.
using Address = std::uint64_t;

/// `alignment` is a power of two.
constexpr std::uint64_t align_down(std::uint64_t value, std::uint64_t alignment) {
  return value & ~(alignment - 1);
}

constexpr std::uint64_t align_up(std::uint64_t value, std::uint64_t alignment) {
  return align_down(value + alignment - 1, alignment);
}

/// The addresses from `begin` up to, and not including, `end`.
struct Range {
  Address begin = 0;
  Address end = 0;

  [[nodiscard]] constexpr std::uint64_t size() const { return end - begin; }
  [[nodiscard]] constexpr bool contains(Address address) const { return address - begin < size(); }
  [[nodiscard]] constexpr bool contains(Range other) const {
    return begin <= other.begin && other.begin <= other.end && other.end <= end;
  }

  friend constexpr bool operator==(const Range&, const Range&) = default;
};

template <class T>
Address address_of(T* pointer) {
  return reinterpret_cast<Address>(pointer);
}

template <class T = std::byte>
T* pointer_to(Address address) {
  return reinterpret_cast<T*>(address);
}

/// This process's memory in `range`.
inline std::span<const std::byte> bytes_in(Range range) {
  return {pointer_to(range.begin), range.size()};
}

/// Reads eight bytes of this process's memory, at any alignment.
inline std::uint64_t load_word(Address address) {
  std::uint64_t word = 0;
  std::memcpy(&word, pointer_to(address), sizeof word);
  return word;
}

/// The same, unseen by sanitizers, for searching memory that has red zones or other threads'
/// writes.
[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] inline std::uint64_t peek_word(
    Address address) {
  using AnyWord [[gnu::aligned(1), gnu::may_alias]] = std::uint64_t;
  return *reinterpret_cast<const AnyWord*>(address);
}

/// Calls `visit(address, value)` for each aligned word in `memory` whose value `wanted` contains.
template <class Values = Range, class Visit>
void for_each_word(Range memory, Values wanted, Visit visit) {
  for (Address at = align_up(memory.begin, sizeof at); at + sizeof at <= memory.end;
       at += sizeof at) {
    const std::uint64_t value = peek_word(at);
    if (wanted.contains(value)) [[unlikely]]
      visit(at, value);
  }
}

}  // namespace perdure::detail
