#include "runtime/values/digest.hpp"

#include <google/protobuf/stubs/strutil.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "schema/base/hash.hpp"
#include "schema/base/text.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {

Digest::Digest(std::uint64_t kind) { add_low_bytes(kind, kind_bytes); }

void Digest::add_low_bytes(std::uint64_t word, std::size_t count) {
  const auto bytes = std::bit_cast<std::array<char, sizeof word>>(word);
  bytes_.insert(bytes_.end(), bytes.data(), bytes.data() + count);
}

// The lowest bit of its key tells the two kinds of part apart.
void Digest::add_part(std::uint64_t key, std::uint64_t hash) {
  add_hash(key & ~std::uint64_t{1});
  add_hash(hash);
}

void Digest::add_either(std::uint64_t key, std::uint64_t first, std::uint64_t second) {
  add_hash(key | 1);
  add_low_bytes(first, hash_bytes / 2);
  add_low_bytes(second, hash_bytes / 2);
}

Digest Digest::from_base64(std::string_view text) {
  Digest digest{0};
  std::string bytes;
  if (!google::protobuf::Base64Unescape({text.data(), text.size()}, &bytes) ||
      (bytes.size() % part_bytes != kind_bytes && bytes.size() != kind_bytes + hash_bytes) ||
      bytes.size() > digest.bytes_.capacity()) {
    fail(Errc::corrupt, "an entry of the journal has a damaged digest");
  }
  digest.bytes_.assign(bytes.begin(), bytes.end());
  return digest;
}

std::string Digest::base64() const {
  std::string text;
  google::protobuf::Base64Escape({bytes_.data(), bytes_.size()}, &text);
  return text;
}

std::string_view Digest::kind() const { return bytes().substr(0, kind_bytes); }

bool Digest::contradicts(const Digest& other) const {
  const std::string_view own = bytes().substr(kind_bytes);
  const std::string_view theirs = other.bytes().substr(kind_bytes);
  if (kind() != other.kind()) return false;
  if (own.size() == hash_bytes || theirs.size() == hash_bytes) {
    return own.size() == theirs.size() && own != theirs;
  }
  for (std::size_t i = 0; i < own.size(); i += part_bytes) {
    for (std::size_t j = 0; j < theirs.size(); j += part_bytes) {
      const auto agree = [&](std::size_t from, std::size_t count) {
        return own.substr(i + from, count) == theirs.substr(j + from, count);
      };
      if (!agree(0, hash_bytes)) continue;
      const bool first = agree(hash_bytes, hash_bytes / 2);
      const bool second = agree(hash_bytes + hash_bytes / 2, hash_bytes / 2);
      if ((own[i] & 1) != 0 ? !first && !second : !first || !second) return true;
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
  enumerator,
};

std::uint64_t DigestWriter::take_path(Piece piece) {
  const std::uint64_t own = std::exchange(label_, 0) + static_cast<std::uint64_t>(piece);
  const std::uint64_t path = hash_pair(levels_.empty() ? 0 : levels_.back().path, own);
  if (levels_.empty()) kind_ = path;
  return path;
}

DigestWriter::Place DigestWriter::next_place() const {
  constexpr std::uint64_t early_elements = 8;
  if (levels_.empty()) return {};
  const auto& [path, hash, count, group, place] = levels_.back();
  if (group != Group::sequence)
    return {place.hash, place.is_in_set || group == Group::set, place.is_early};
  return {hash_pair(place.hash, count), place.is_in_set, place.is_early && count < early_elements};
}

DigestWriter::Column& DigestWriter::add_to_column(std::uint64_t path, std::uint64_t hash,
                                                  std::uint64_t name) {
  const Place place = next_place();
  const Sums added{place.hash, hash_pair(place.hash, hash),
                   name != 0 ? hash_pair(place.hash, name) : 0};
  const auto add_to = [&](Sums& sums) {
    sums = {sums.places + added.places, sums.values + added.values, sums.names + added.names};
  };
  Column& column = columns_[path];
  add_to(column.all);
  if (place.is_early) add_to(column.early);
  column.depth = levels_.size();
  column.is_in_set = place.is_in_set;
  return column;
}

void DigestWriter::add_to_level(std::uint64_t hash) {
  if (levels_.empty()) {
    whole_ = hash;
    return;
  }
  Level& level = levels_.back();
  level.hash = level.group == Group::sequence ? hash_pair(level.hash, hash) : level.hash + hash;
  ++level.count;
}

void DigestWriter::add_leaf(Piece piece, std::uint64_t value) {
  const std::uint64_t path = take_path(piece);
  const std::uint64_t hash = hash_pair(path, value);
  if (!levels_.empty()) add_to_column(path, hash);
  add_to_level(hash);
}

void DigestWriter::label(std::uint64_t hash) { label_ = hash_pair(label_, hash); }

void DigestWriter::label(std::string_view text) { label(hash_text(text)); }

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

void DigestWriter::enumerator(std::uint64_t bits, std::string_view name,
                              std::uint64_t enumeration) {
  const std::uint64_t path = take_path(Piece::enumerator);
  const std::uint64_t hash = hash_pair(path, bits);
  add_to_column(path, hash, name.empty() ? hash : hash_text(name)).enumeration = enumeration | 1;
  add_to_level(hash);
  is_group_ = true;
}

void DigestWriter::unread() {
  const std::uint64_t path = take_path(Piece::unread);
  gaps_ += hash_pair(path, next_place().hash);
  add_to_level(path);
}

void DigestWriter::cut() {
  unread();
  is_cut_ = true;
}

void DigestWriter::open(Group group, std::uint64_t size) {
  const bool is_record = group == Group::record;
  const std::uint64_t path = take_path(is_record             ? Piece::record
                                       : group == Group::set ? Piece::set
                                                             : Piece::sequence);
  const std::uint64_t hash = hash_pair(path, is_record ? 0 : size);
  if (!is_record) add_to_column(path, hash);
  levels_.push_back({path, hash, 0, group, next_place()});
  is_group_ = true;
}

void DigestWriter::open_in_any_order(std::uint64_t size) {
  open(Group::sequence, size);
  levels_.back().group = Group::set;
  ignores_order_ = true;
}

void DigestWriter::close() {
  const Level level = levels_.back();
  levels_.pop_back();
  add_to_level(hash_pair(level.path, level.hash));
}

// The shallowest are kept, and both sides choose among those in the same way.
void DigestWriter::add_columns(Digest& digest) const {
  constexpr std::size_t max_columns = Digest::max_parts - 2;
  std::vector<std::pair<std::size_t, std::uint64_t>> paths;
  paths.reserve(columns_.size());
  for (const auto& [path, column] : columns_) paths.emplace_back(column.depth, path);
  const auto kept = static_cast<std::ptrdiff_t>(std::min(paths.size(), max_columns));
  std::partial_sort(paths.begin(), paths.begin() + kept, paths.end());
  paths.resize(static_cast<std::size_t>(kept));
  for (const auto& [depth, path] : paths) {
    const Column& column = columns_.at(path);
    const Sums& sums = is_cut_ ? column.early : column.all;
    // Two sides with different gaps may have read different elements of a set.
    const std::uint64_t key = hash_pair(path, sums.places + (column.is_in_set ? gaps_ : 0));
    if (column.enumeration != 0) {
      digest.add_either(key, sums.values, sums.names);
    } else {
      digest.add_part(key, sums.values);
    }
  }
}

Digest DigestWriter::finish() {
  Digest digest{kind_};
  if (is_group_) {
    const std::uint64_t reading = hash_pair(kind_ + (ignores_order_ ? 1 : 0), gaps_);
    std::uint64_t members = 0;
    for (const auto& [path, column] : columns_) members += path + column.enumeration;
    digest.add_part(hash_pair(reading, members), whole_);
    if (!program_.build_id().empty())
      digest.add_part(hash_pair(reading, hash_text(program_.build_id()) + types_), whole_);
    if (has_columns_) add_columns(digest);
    columns_.clear();
  } else if (gaps_ == 0) {
    digest.add_hash(whole_);
  }
  gaps_ = types_ = 0;
  is_group_ = is_cut_ = ignores_order_ = false;
  return digest;
}

}  // namespace perdure::detail
