#include "snapshot/format/state_limits.hpp"

#include <coroutine/v1/coroutine.pb.h>
#include <perdure/v1/snapshot.pb.h>

#include "schema/base/available_memory.hpp"
#include "schema/base/text.hpp"
#include "snapshot/format/lz4_frame.hpp"
#include "snapshot/format/saved_state.hpp"

namespace perdure::detail {

namespace {

bool has_length(std::uint64_t tag) { return static_cast<WireType>(tag & 7) == WireType::delimited; }

/// The count stops once it is past `most`. No message of these schemas contains itself.
std::size_t count_entries(Bytes message, const google::protobuf::Descriptor& type,
                          std::size_t most) {
  std::size_t count = 0;
  while (!message.empty() && count <= most) {
    const WireField field = take_field(message);
    if (!has_length(field.tag)) continue;
    ++count;
    if (field.content.empty()) continue;
    const auto* known = type.FindFieldByNumber(static_cast<int>(field.tag >> 3));
    if (known != nullptr && known->message_type() != nullptr) {
      count += count_entries(field.content, *known->message_type(), most);
    }
  }
  return count;
}

template <class Message>
void limit_entries(Bytes encoded, std::size_t most, const char* what) {
  constexpr std::size_t least_entry_bytes = 2;
  if (encoded.size() / least_entry_bytes > most &&
      count_entries(encoded, *Message::descriptor(), most) > most) {
    fail(Errc::limit_exceeded, "it has more than ", most, " ", what);
  }
}

/// The size of the stack and the heap that an encoded header describes.
std::uint64_t mapped_bytes(Bytes header) {
  std::uint64_t bytes = 0;
  while (!header.empty()) {
    const WireField field = take_field(header);
    const std::uint64_t number = field.tag >> 3;
    if (number == v1::Snapshot::kFormatVersionFieldNumber) require_known_version(field.value);
    v1::AddressRange range;
    if ((number == v1::Snapshot::kStackMappingFieldNumber ||
         number == v1::Snapshot::kExtentsFieldNumber) &&
        range.ParseFromArray(field.content.data(), static_cast<int>(field.content.size()))) {
      bytes += range.end() - range.begin();
    }
  }
  return bytes;
}

/// Watches a State grow as it is decompressed.
class StateWatch {
 public:
  void operator()(Bytes content, std::uint64_t compressed_bytes) {
    // Ordinary files pay for none of this, and their damage is left to the checksum.
    if (content.size() <= unwatched_bytes) return;
    if (most_bytes_ == 0) most_bytes_ = available_memory_bytes() / 4 * 3;
    require_room(0, content.size());
    if (content.size() / ordinary_ratio > compressed_bytes) walk(content);
  }

 private:
  static constexpr std::size_t unwatched_bytes = 16 * 1024 * 1024;
  static constexpr std::size_t ordinary_ratio = 8;
  /// A region's encoding is at most this many times the memory that it takes.
  static constexpr std::size_t most_region_growth = 4;
  static constexpr std::uint64_t header_tag =
      wire_tag(coroutine::v1::State::kStateFieldNumber, WireType::delimited);

  void require_room(std::uint64_t from, std::uint64_t bytes) const {
    if (from > most_bytes_ || bytes > most_bytes_ - from) {
      fail(Errc::limit_exceeded, "it expands to more than ", most_bytes_,
           " bytes, which is three quarters of the available memory");
    }
  }

  /// A field's length comes before its content, so one that is too long need not be expanded.
  void walk(Bytes content) {
    if (next_field_ == 0 && !starts_like_bare_state(content)) {
      fail(Errc::unrecognized, "it is an LZ4 file, but not a perdure snapshot");
    }
    while (next_field_ + 2 * max_varint_bytes <= content.size()) {
      Bytes rest = content.subspan(next_field_);
      const std::uint64_t tag = take_varint(rest);
      if (tag >> 3 == 0) fail(Errc::corrupt, "it is damaged (a field has the number 0)");
      const std::uint64_t length = take_length(tag, rest);
      const std::uint64_t head_end = content.size() - rest.size();
      require_room(head_end, length);
      const std::uint64_t start = std::exchange(next_field_, head_end + length);
      if (tag == header_tag) header_ = {head_end, next_field_};
      if (tag == state_regions_tag || tag == state_root_tag) {
        count_region(content, next_field_ - start);
        continue;
      }
      tables_bytes_ += next_field_ - start;
      if (tables_bytes_ > max_tables_bytes) {
        fail(Errc::limit_exceeded, "its tables take more than ", max_tables_bytes, " bytes");
      }
    }
  }

  /// The header comes before the regions, and says how much memory they can have been in.
  void count_region(Bytes content, std::uint64_t bytes) {
    if (regions_bytes_ == 0)
      mapped_bytes_ = mapped_bytes(content.subspan(header_.begin, header_.size()));
    regions_bytes_ += bytes;
    if (regions_bytes_ / most_region_growth > mapped_bytes_) {
      fail_for_damage("its regions hold more than its stack and heap can");
    }
  }

  /// Removes what lies between a field's tag and its content, and gives the length of that.
  static std::uint64_t take_length(std::uint64_t tag, Bytes& rest) {
    if (has_length(tag)) return take_varint(rest);
    if (static_cast<WireType>(tag & 7) != WireType::varint) return fixed_length(tag);
    take_varint(rest);
    return 0;
  }

  std::uint64_t most_bytes_ = 0;
  std::uint64_t next_field_ = 0;
  std::uint64_t tables_bytes_ = 0;
  /// Offsets in the content.
  Range header_;
  std::uint64_t mapped_bytes_ = 0;
  std::uint64_t regions_bytes_ = 0;
};

}  // namespace

void limit_table_entries(Bytes tables) {
  limit_entries<coroutine::v1::State>(tables, max_table_entries, "types, fields and names");
}

void limit_header_entries(Bytes header) {
  limit_entries<v1::Snapshot>(header, max_header_entries, "frames, calls and variables");
}

ByteBuffer read_state_frame(Bytes start, const ByteSource& rest) {
  return read_lz4_frame(start, rest, StateWatch{});
}

}  // namespace perdure::detail
