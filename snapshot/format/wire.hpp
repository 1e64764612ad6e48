#pragma once

// The Protobuf encoding of `State.regions`. The library's own stops at 2 GiB and copies each
// region, so this one field is read and written here, and the rest of a State by the library.

#include <cstdint>
#include <optional>
#include <string>

#include "snapshot/format/bytes.hpp"

namespace perdure::detail {

/// A `coroutine.v1.Region` whose data lies elsewhere.
struct RegionView {
  std::uint32_t type = 0;
  std::uint32_t array_length = 0;
  Bytes data;
};

void append_varint(std::string& out, std::uint64_t value);

/// Appends an already encoded message as the field with that number.
void append_field(std::string& out, std::uint32_t number, std::string_view encoded);

/// Removes a varint from the front of `bytes`. Throws `Errc::corrupt` if there is none.
std::uint64_t take_varint(Bytes& bytes);

/// Writes regions as fields of a State, gathering small ones into pieces of a useful size.
class RegionWriter {
 public:
  explicit RegionWriter(const ByteSink& sink);

  void write(const RegionView& region);
  void write_root(const RegionView& region);
  void flush();

 private:
  void write_field(std::uint32_t number, const RegionView& region);

  const ByteSink& sink_;
  ByteBuffer buffer_;
  std::span<std::byte> piece_;
  std::size_t used_ = 0;
};

/// Steps through the regions of an encoded State, in order. Throws `Errc::corrupt` on bad encoding.
class RegionReader {
 public:
  explicit RegionReader(Bytes state) : rest_(state) {}

  std::optional<RegionView> next();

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
