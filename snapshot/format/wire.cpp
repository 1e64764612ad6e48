#include "snapshot/format/wire.hpp"

#include <algorithm>
#include <array>

#include "schema/text.hpp"

namespace perdure::detail {

namespace {

enum StateField : std::uint32_t { state_regions = 5, state_root = 6 };
enum RegionField : std::uint32_t { region_type = 1, region_array_length = 2, region_data = 3 };
enum WireType : std::uint32_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

constexpr std::size_t max_varint_bytes = 10;
/// Four tags, each with its value or length.
constexpr std::size_t max_region_prefix_bytes = 4 * (1 + max_varint_bytes);
constexpr std::size_t piece_bytes = 256 * 1024;

constexpr std::uint64_t tag(std::uint32_t number, WireType type) { return number << 3 | type; }

std::byte* put_varint(std::byte* out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<std::byte>(value | 0x80);
  *out++ = static_cast<std::byte>(value);
  return out;
}

struct WireField {
  std::uint64_t tag = 0;
  /// A varint's value, or the length of `content`.
  std::uint64_t value = 0;
  Bytes content;
};

WireField take_field(Bytes& bytes) {
  WireField field;
  field.tag = take_varint(bytes);
  switch (field.tag & 7) {
    case varint:
      field.value = take_varint(bytes);
      return field;
    case delimited:
      field.value = take_varint(bytes);
      break;
    case fixed64:
      field.value = 8;
      break;
    case fixed32:
      field.value = 4;
      break;
    default:
      fail(Errc::corrupt, "it is damaged (a field has the wire type ", field.tag & 7, ")");
  }
  if (field.value > bytes.size()) {
    fail(Errc::corrupt, "it is damaged (a field claims ", field.value, " bytes where ",
         bytes.size(), " remain)");
  }
  field.content = bytes.first(field.value);
  bytes = bytes.subspan(field.value);
  return field;
}

RegionView parse_region(Bytes bytes) {
  RegionView region;
  while (!bytes.empty()) {
    const WireField field = take_field(bytes);
    if (field.tag == tag(region_type, varint)) {
      region.type = static_cast<std::uint32_t>(field.value);
    } else if (field.tag == tag(region_array_length, varint)) {
      region.array_length = static_cast<std::uint32_t>(field.value);
    } else if (field.tag == tag(region_data, delimited)) {
      region.data = field.content;
    }
  }
  return region;
}

}  // namespace

void append_varint(std::string& out, std::uint64_t value) {
  std::array<std::byte, max_varint_bytes> bytes{};
  out += text_of({bytes.data(), put_varint(bytes.data(), value)});
}

void append_field(std::string& out, std::uint32_t number, std::string_view encoded) {
  append_varint(out, tag(number, delimited));
  append_varint(out, encoded.size());
  out += encoded;
}

std::uint64_t take_varint(Bytes& bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < std::min(bytes.size(), max_varint_bytes); ++i) {
    const auto byte = std::to_integer<std::uint64_t>(bytes[i]);
    value |= (byte & 0x7f) << (7 * i);
    if (byte < 0x80) {
      bytes = bytes.subspan(i + 1);
      return value;
    }
  }
  fail(Errc::corrupt, "it is damaged (a number has no end)");
}

RegionWriter::RegionWriter(const ByteSink& sink) : sink_(sink), piece_(buffer_.room(piece_bytes)) {}

void RegionWriter::write(const RegionView& region) { write_field(state_regions, region); }

void RegionWriter::write_root(const RegionView& region) { write_field(state_root, region); }

void RegionWriter::write_field(std::uint32_t number, const RegionView& region) {
  std::array<std::byte, max_region_prefix_bytes> fields;
  std::byte* fields_end = fields.data();
  const auto put_field = [&](std::uint64_t field_tag, std::uint64_t value) {
    if (value != 0) fields_end = put_varint(put_varint(fields_end, field_tag), value);
  };
  put_field(tag(region_type, varint), region.type);
  put_field(tag(region_array_length, varint), region.array_length);
  put_field(tag(region_data, delimited), region.data.size());

  if (max_region_prefix_bytes + region.data.size() > piece_.size() - used_) flush();
  std::byte* out = put_varint(piece_.data() + used_, tag(number, delimited));
  out = put_varint(out, static_cast<std::size_t>(fields_end - fields.data()) + region.data.size());
  out = std::copy(fields.data(), fields_end, out);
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

std::optional<RegionView> RegionReader::next() {
  while (!rest_.empty()) {
    const WireField field = take_field(rest_);
    if (field.tag == tag(state_regions, delimited)) return parse_region(field.content);
  }
  return std::nullopt;
}

StateParts split_state(Bytes state) {
  StateParts parts;
  while (!state.empty()) {
    const std::byte* start = state.data();
    const WireField field = take_field(state);
    if (field.tag == tag(state_root, delimited)) {
      parts.root = parse_region(field.content);
    } else if (field.tag != tag(state_regions, delimited)) {
      parts.tables += text_of({start, state.data()});
    }
  }
  return parts;
}

}  // namespace perdure::detail
