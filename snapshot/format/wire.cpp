#include "snapshot/format/wire.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

/// Four tags, each with its value or length.
constexpr std::size_t max_region_prefix_bytes = 4 * (1 + max_varint_bytes);
constexpr std::size_t piece_bytes = 256 * 1024;

constexpr std::size_t varint_bytes(std::uint64_t value) {
  return value < 0x80 ? 1 : (static_cast<std::size_t>(std::bit_width(value)) + 6) / 7;
}

}  // namespace

void append_varint(std::string& out, std::uint64_t value) {
  std::array<std::byte, max_varint_bytes> bytes{};
  out += text_of({bytes.data(), put_varint(bytes.data(), value)});
}

void append_field(std::string& out, std::uint32_t number, std::string_view encoded) {
  append_varint(out, wire_tag(number, WireType::delimited));
  append_varint(out, encoded.size());
  out += encoded;
}

std::pair<std::uint64_t, std::size_t> read_varint(Bytes bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < std::min(bytes.size(), max_varint_bytes); ++i) {
    const auto byte = std::to_integer<std::uint64_t>(bytes[i]);
    value |= (byte & 0x7f) << (7 * i);
    if (byte < 0x80) return {value, i + 1};
  }
  fail(Errc::corrupt, "it is damaged (a number has no end)");
}

std::uint64_t fixed_length(std::uint64_t tag) {
  if (static_cast<WireType>(tag & 7) == WireType::fixed64) return 8;
  if (static_cast<WireType>(tag & 7) == WireType::fixed32) return 4;
  fail(Errc::corrupt, "it is damaged (a field has the wire type ", tag & 7, ")");
}

void fail_for_length(std::uint64_t claimed, std::size_t remaining) {
  fail(Errc::corrupt, "it is damaged (a field claims ", claimed, " bytes where ", remaining,
       " remain)");
}

RegionWriter::RegionWriter(const ByteSink& sink) : sink_(sink), piece_(buffer_.room(piece_bytes)) {}

void RegionWriter::write_field(std::uint64_t tag, const RegionView& region) {
  const auto for_each_number = [&](auto visit) {
    if (region.type != 0) visit(region_type_tag, region.type);
    if (region.array_length != 0) visit(region_array_length_tag, region.array_length);
    if (!region.data.empty()) visit(region_data_tag, region.data.size());
  };
  std::uint64_t length = region.data.size();
  for_each_number([&](std::uint64_t, std::uint64_t value) { length += 1 + varint_bytes(value); });

  if (max_region_prefix_bytes + region.data.size() > piece_.size() - used_) flush();
  std::byte* out = put_varint(put_varint(piece_.data() + used_, tag), length);
  for_each_number([&](std::uint64_t field_tag, std::uint64_t value) {
    out = put_varint(put_varint(out, field_tag), value);
  });
  used_ = static_cast<std::size_t>(out - piece_.data());

  if (region.data.size() > piece_.size() - used_) {
    flush();
    sink_(region.data);
  } else {
    std::copy(region.data.begin(), region.data.end(), out);
    used_ += region.data.size();
  }
}

void RegionWriter::flush() {
  if (used_ != 0) sink_(piece_.first(used_));
  used_ = 0;
}

StateParts split_state(Bytes state) {
  StateParts parts;
  while (!state.empty()) {
    const std::byte* start = state.data();
    const WireField field = take_field(state);
    if (field.tag == state_root_tag) {
      parts.root = parse_region(field.content);
    } else if (field.tag != state_regions_tag) {
      parts.tables += text_of({start, state.data()});
    }
  }
  return parts;
}

}  // namespace perdure::detail
