#pragma once

// The Protobuf encoding of `State.regions`. The library's own stops at 2 GiB and copies each
// region, so this one field is read and written here, and the rest of a State by the library.
// Reading is inline, since a snapshot may have a region for every few dozen bytes.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "schema/base/bytes.hpp"

namespace perdure::detail {

/// A `coroutine.v1.Region` whose data lies elsewhere.
struct RegionView {
  std::uint32_t type = 0;
  std::uint32_t array_length = 0;
  Bytes data;
};

enum class WireType : std::uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

constexpr std::uint64_t wire_tag(std::uint32_t number, WireType type) {
  return number << 3 | static_cast<std::uint32_t>(type);
}

constexpr std::uint64_t state_regions_tag = wire_tag(5, WireType::delimited);
constexpr std::uint64_t state_root_tag = wire_tag(6, WireType::delimited);
constexpr std::uint64_t region_type_tag = wire_tag(1, WireType::varint);
constexpr std::uint64_t region_array_length_tag = wire_tag(2, WireType::varint);
constexpr std::uint64_t region_data_tag = wire_tag(3, WireType::delimited);

constexpr std::size_t max_varint_bytes = 10;

/// Returns the end of what it wrote.
inline std::byte* put_varint(std::byte* out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<std::byte>(value | 0x80);
  *out++ = static_cast<std::byte>(value);
  return out;
}

void append_varint(std::string& out, std::uint64_t value);

/// Appends an already encoded message as the field with that number.
void append_field(std::string& out, std::uint32_t number, std::string_view encoded);

/// The value and the length of the varint that `bytes` start with.
std::pair<std::uint64_t, std::size_t> read_varint(Bytes bytes);

/// Removes a varint from the front of `bytes`. Throws `Errc::corrupt` if there is none.
[[gnu::always_inline]] inline std::uint64_t take_varint(Bytes& bytes) {
  if (!bytes.empty() && bytes[0] < std::byte{0x80}) [[likely]] {
    return std::to_integer<std::uint64_t>(std::exchange(bytes, bytes.subspan(1))[0]);
  }
  const auto [value, length] = read_varint(bytes);
  bytes = bytes.subspan(length);
  return value;
}

struct WireField {
  std::uint64_t tag = 0;
  /// A varint's value, or the length of `content`.
  std::uint64_t value = 0;
  Bytes content;
};

/// The length of a field that does not state one. Throws `Errc::corrupt` for an unknown wire type.
std::uint64_t fixed_length(std::uint64_t tag);
[[noreturn]] void fail_for_length(std::uint64_t claimed, std::size_t remaining);

/// Removes a field from the front of `bytes`. Throws `Errc::corrupt` if there is none.
[[gnu::always_inline]] inline WireField take_field(Bytes& bytes) {
  const std::uint64_t tag = take_varint(bytes);
  const auto type = static_cast<WireType>(tag & 7);
  if (type == WireType::varint) return {tag, take_varint(bytes), {}};
  const std::uint64_t length = type == WireType::delimited ? take_varint(bytes) : fixed_length(tag);
  if (length > bytes.size()) fail_for_length(length, bytes.size());
  return {tag, length, std::exchange(bytes, bytes.subspan(length)).first(length)};
}

[[gnu::always_inline]] inline RegionView parse_region(Bytes bytes) {
  RegionView region;
  while (!bytes.empty()) {
    const WireField field = take_field(bytes);
    if (field.tag == region_type_tag) {
      region.type = static_cast<std::uint32_t>(field.value);
    } else if (field.tag == region_array_length_tag) {
      region.array_length = static_cast<std::uint32_t>(field.value);
    } else if (field.tag == region_data_tag) {
      region.data = field.content;
    }
  }
  return region;
}

/// Writes regions as fields of a State, gathering small ones into pieces of a useful size.
class RegionWriter {
 public:
  explicit RegionWriter(const ByteSink& sink);

  void write(const RegionView& region) { write_field(state_regions_tag, region); }
  void write_root(const RegionView& region) { write_field(state_root_tag, region); }
  void flush();

 private:
  void write_field(std::uint64_t tag, const RegionView& region);

  const ByteSink& sink_;
  ByteBuffer buffer_;
  std::span<std::byte> piece_;
  std::size_t used_ = 0;
};

/// Steps through the regions of an encoded State, in order. Throws `Errc::corrupt` on bad encoding.
class RegionReader {
 public:
  explicit RegionReader(Bytes state) : rest_(state) {}

  [[gnu::always_inline]] std::optional<RegionView> next() {
    while (!rest_.empty()) {
      const WireField field = take_field(rest_);
      if (field.tag == state_regions_tag) return parse_region(field.content);
    }
    return std::nullopt;
  }

 private:
  Bytes rest_;
};

/// An encoded State, taken apart.
struct StateParts {
  /// The encoding of every field but the regions and the root.
  std::string tables;
  std::optional<RegionView> root;
};

/// Throws `Errc::corrupt` on bad encoding.
StateParts split_state(Bytes state);

}  // namespace perdure::detail
