#include "runtime/values/digest.hpp"

#include <google/protobuf/stubs/strutil.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "schema/text.hpp"
#include "snapshot/executable.hpp"

namespace perdure::detail {

namespace {

constexpr std::size_t kind_bytes = 3;
constexpr std::size_t key_bytes = 6;
constexpr std::size_t part_bytes = 2 * key_bytes;
constexpr std::size_t max_columns = 14;

void append_low_bytes(std::string& bytes, std::uint64_t word, std::size_t count) {
  bytes.append(std::bit_cast<std::array<char, sizeof word>>(word).data(), count);
}

}  // namespace

std::uint64_t hash_text(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

std::uint64_t hash_pair(std::uint64_t first, std::uint64_t second) {
  const std::array words{first, second};
  return XXH3_64bits(words.data(), sizeof words);
}

Digest::Digest(std::uint64_t kind) { append_low_bytes(bytes_, kind, kind_bytes); }

Digest Digest::from_base64(std::string_view text) {
  Digest digest;
  if (!google::protobuf::Base64Unescape({text.data(), text.size()}, &digest.bytes_) ||
      digest.bytes_.size() % part_bytes != kind_bytes ||
      digest.bytes_.size() / part_bytes > max_columns + 2) {
    fail(Errc::corrupt, "an entry of the journal has a damaged digest");
  }
  return digest;
}

void Digest::add_part(std::uint64_t key, std::uint64_t hash) {
  append_low_bytes(bytes_, key, key_bytes);
  append_low_bytes(bytes_, hash, key_bytes);
}

std::string Digest::base64() const {
  std::string text;
  google::protobuf::Base64Escape(bytes_, &text);
  return text;
}

std::string_view Digest::kind() const { return std::string_view{bytes_}.substr(0, kind_bytes); }

bool Digest::contradicts(const Digest& other) const {
  for (std::size_t own = kind_bytes; own < bytes_.size(); own += part_bytes) {
    for (std::size_t theirs = kind_bytes; theirs < other.bytes_.size(); theirs += part_bytes) {
      const auto agree = [&](std::size_t count) {
        return bytes_.compare(own, count, other.bytes_, theirs, count) == 0;
      };
      if (agree(key_bytes) && !agree(part_bytes)) return true;
    }
  }
  return false;
}

enum class DigestWriter::Piece : std::uint8_t {
  nothing,
  boolean,
  integer,
  real,
  text,
  unread,
  sequence,
  set,
  record,
};

std::uint64_t DigestWriter::take_path(Piece piece) {
  const std::uint64_t own = std::exchange(label_, 0) + static_cast<std::uint64_t>(piece);
  const std::uint64_t path = hash_pair(levels_.empty() ? 0 : levels_.back().path, own);
  if (levels_.empty()) kind_ = path;
  return path;
}

void DigestWriter::add_to_column(std::uint64_t path, std::uint64_t hash) {
  Column& column = columns_[path];
  column.sum += hash;
  ++column.count;
  column.depth = levels_.size();
  column.repeats = !levels_.empty() && levels_.back().repeats;
}

void DigestWriter::add_to_level(std::uint64_t hash) {
  if (levels_.empty()) {
    whole_ = hash;
    return;
  }
  Level& level = levels_.back();
  level.hash = level.is_ordered ? hash_pair(level.hash, hash) : level.hash + hash;
  ++level.count;
}

void DigestWriter::add_leaf(Piece piece, std::uint64_t value) {
  const std::uint64_t path = take_path(piece);
  const std::uint64_t hash = hash_pair(path, value);
  if (!levels_.empty()) add_to_column(path, hash);
  add_to_level(hash);
}

void DigestWriter::nothing() { add_leaf(Piece::nothing, 0); }

void DigestWriter::boolean(bool value) { add_leaf(Piece::boolean, value ? 1 : 0); }

void DigestWriter::integer(std::uint64_t bits, bool is_signed) {
  const bool is_negative = is_signed && static_cast<std::int64_t>(bits) < 0;
  add_leaf(Piece::integer, is_negative ? hash_pair(bits, 1) : bits);
}

void DigestWriter::real(double value, std::size_t size) {
  label(size);
  if (std::isnan(value)) value = std::numeric_limits<double>::quiet_NaN();
  add_leaf(Piece::real, value == 0 ? 0 : std::bit_cast<std::uint64_t>(value));
}

void DigestWriter::text(std::string_view value) { add_leaf(Piece::text, hash_text(value)); }

void DigestWriter::unread() {
  const std::uint64_t path = take_path(Piece::unread);
  std::uint64_t place = path;
  for (const Level& level : levels_) place = hash_pair(place, level.is_ordered ? level.count : 0);
  gaps_ += place;
  add_to_level(path);
}

void DigestWriter::open(Group group, std::uint64_t size) {
  const bool is_record = group == Group::record;
  const bool is_ordered = group == Group::sequence;
  const std::uint64_t path = take_path(is_record    ? Piece::record
                                       : is_ordered ? Piece::sequence
                                                    : Piece::set);
  const std::uint64_t hash = hash_pair(path, is_record ? 0 : size);
  if (!is_record) add_to_column(path, hash);
  const bool repeats = !is_record || (!levels_.empty() && levels_.back().repeats);
  levels_.push_back({path, hash, 0, is_ordered, repeats});
  is_group_ = true;
}

void DigestWriter::open_in_any_order(std::uint64_t size) {
  open(Group::sequence, size);
  levels_.back().is_ordered = false;
  ignores_order_ = true;
}

void DigestWriter::close() {
  const Level level = levels_.back();
  levels_.pop_back();
  add_to_level(hash_pair(level.path, level.hash));
}

// The shallowest are kept, and both sides choose among those in the same way.
void DigestWriter::add_columns(Digest& digest) const {
  std::vector<std::pair<std::size_t, std::uint64_t>> paths;
  paths.reserve(columns_.size());
  for (const auto& [path, column] : columns_) paths.emplace_back(column.depth, path);
  const auto kept = static_cast<std::ptrdiff_t>(std::min(paths.size(), max_columns));
  std::ranges::partial_sort(paths, paths.begin() + kept);
  paths.resize(static_cast<std::size_t>(kept));
  for (const auto& [depth, path] : paths) {
    const Column& column = columns_.at(path);
    // Two sides with different gaps may have read different elements.
    digest.add_part(hash_pair(path, column.count + (column.repeats ? gaps_ : 0)), column.sum);
  }
}

Digest DigestWriter::finish() {
  Digest digest{kind_};
  if (is_group_) {
    static const std::uint64_t build = hash_text(this_executable().build_id);
    const std::uint64_t reading = hash_pair(kind_ + (ignores_order_ ? 1 : 0), gaps_);
    std::uint64_t members = 0;
    for (const auto& [path, column] : columns_) members += path;
    digest.add_part(hash_pair(reading, members), whole_);
    if (!this_executable().build_id.empty())
      digest.add_part(hash_pair(reading, build + types_), whole_);
    if (has_columns_) add_columns(digest);
    columns_.clear();
  } else if (gaps_ == 0) {
    digest.add_part(kind_, whole_);
  }
  gaps_ = types_ = 0;
  is_group_ = ignores_order_ = false;
  return digest;
}

}  // namespace perdure::detail
