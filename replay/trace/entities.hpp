#pragma once

#include <perdure/trace_values.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace perdure::detail {

/// The values of an entity field. Each gets a provisional number when it is first seen, and a final
/// one, in ascending order, once all are known.
class EntityTable {
 public:
  static constexpr std::size_t max_entities = std::size_t{1} << 24;

  /// Integers and enums sort by value, before strings, which sort by their bytes.
  struct Key {
    enum class Kind : std::uint8_t { negative, natural, text };
    Kind kind = Kind::text;
    std::uint64_t bits = 0;
    std::string name;

    friend bool operator<(const Key& a, const Key& b) {
      return std::tie(a.kind, a.bits, a.name) < std::tie(b.kind, b.bits, b.name);
    }
  };

  /// An entity and its provisional number. It stays valid as the table grows.
  using Id = const std::pair<const Key, std::uint32_t>*;

  /// Throws `Error` past `max_entities`.
  Id add(Key key);
  /// For an integer, an enum or a string.
  Id add(const replay::Value& value);

  [[nodiscard]] std::size_t size() const { return numbers_.size(); }
  /// By provisional number.
  [[nodiscard]] std::vector<std::uint32_t> final_numbers() const;
  /// By final number.
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  std::map<Key, std::uint32_t> numbers_;
};

/// Finds the entities of one field of one event type. Recent ones are cached by their bytes.
class EntityCache {
 public:
  explicit EntityCache(EntityTable& table) : table_(&table) {}

  /// The provisional number.
  std::uint32_t number_of(const replay::Value& value) {
    if (value.type().is_integral()) {
      const std::uint64_t bits = value.as_uint();
      EntityTable::Id& cached = cache_line(bits);
      if (cached == nullptr || cached->first.bits != bits) cached = table_->add(value);
      return cached->second;
    }
    const std::string_view text = value.as_string();
    EntityTable::Id& cached = cache_line(fingerprint(text));
    if (cached == nullptr || cached->first.name != text) cached = table_->add(value);
    return cached->second;
  }

 private:
  static constexpr int cache_bits = 12;
  static constexpr std::uint64_t golden_ratio = 0x9E37'79B9'7F4A'7C15;

  /// A short string takes two loads, which the slack after an event makes safe.
  static std::uint64_t fingerprint(std::string_view text) {
    if (text.empty() || text.size() > 16) return std::hash<std::string_view>{}(text);
    const std::size_t bytes = std::min<std::size_t>(text.size(), 8);
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    std::memcpy(&first, text.data(), sizeof first);
    std::memcpy(&last, text.data() + text.size() - bytes, sizeof last);
    return (first * golden_ratio + last) << ((8 - bytes) * 8);
  }

  EntityTable::Id& cache_line(std::uint64_t bits) {
    return cache_[bits * golden_ratio >> (64 - cache_bits)];
  }

  EntityTable* table_;
  std::array<EntityTable::Id, std::size_t{1} << cache_bits> cache_{};
};

}  // namespace perdure::detail
