#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "replay/trace/event_layout.hpp"

namespace perdure::detail {

/// Numbers the values of an entity field from 0, in ascending order. Values are collected first,
/// and `number` then fixes their order.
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

  /// An entity, and its number once it has one. It stays valid as the table grows.
  using Id = const std::pair<const Key, std::uint32_t>*;

  /// Throws `Error` past `max_entities`, and for a new entity after `number`.
  Id add(Key key);
  void number();

  [[nodiscard]] std::size_t size() const { return numbers_.size(); }
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  std::map<Key, std::uint32_t> numbers_;
  bool numbered_ = false;
};

/// Finds the entities of one event type. Recent ones are cached by their bytes in the event.
class EntityReader {
 public:
  /// With no field, every event is the one entity `fallback_name`.
  EntityReader(EntityTable& table, std::optional<EventField> field, std::string fallback_name)
      : table_(&table), field_(std::move(field)), fallback_name_(std::move(fallback_name)) {}

  EntityTable::Id read(const char* fields) {
    if (!field_ || !field_->is_string()) {
      const std::uint64_t bits = field_ ? field_->integer(fields) : 0;
      EntityTable::Id& cached = cache_line(bits);
      if (cached == nullptr || cached->first.bits != bits) cached = look_up(fields);
      return cached;
    }
    const std::string_view text = field_->string(fields);
    EntityTable::Id& cached = cache_line(fingerprint(text));
    if (cached == nullptr || cached->first.name != text) cached = look_up(fields);
    return cached;
  }

 private:
  static constexpr int cache_bits = 10;
  static constexpr std::uint64_t golden_ratio = 0x9E37'79B9'7F4A'7C15;

  /// A short string takes two loads, which the slack after an event makes safe.
  static std::uint64_t fingerprint(std::string_view text) {
    if (text.size() > 16) return std::hash<std::string_view>{}(text);
    const std::size_t bytes = std::min<std::size_t>(text.size(), 8);
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    std::memcpy(&first, text.data(), sizeof first);
    std::memcpy(&last, text.data() + text.size() - bytes, sizeof last);
    return (first * golden_ratio + last) << ((8 - bytes) * 8 % 64);
  }

  EntityTable::Id& cache_line(std::uint64_t bits) {
    return cache_[bits * golden_ratio >> (64 - cache_bits)];
  }

  [[nodiscard]] EntityTable::Id look_up(const char* fields) const;

  EntityTable* table_;
  std::optional<EventField> field_;
  std::string fallback_name_;
  std::array<EntityTable::Id, std::size_t{1} << cache_bits> cache_{};
};

}  // namespace perdure::detail
