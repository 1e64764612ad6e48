#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "replay/trace/event_layout.hpp"

namespace perdure::detail {

/// Numbers the values of an entity field from 0, in ascending order. Values are collected first,
/// and `number` then fixes their order.
class EntityTable {
 public:
  /// Where an entity's number will be. It stays valid as the table grows.
  using Id = const std::uint32_t*;

  static constexpr std::size_t max_entities = std::size_t{1} << 24;

  /// Integers sort by value, before strings and labels, which sort by their bytes.
  struct Key {
    enum class Kind : std::uint8_t { negative, natural, text };
    Kind kind = Kind::text;
    std::uint64_t bits = 0;
    std::string name;

    friend bool operator<(const Key& a, const Key& b) {
      return std::tie(a.kind, a.bits, a.name) < std::tie(b.kind, b.bits, b.name);
    }
  };

  /// Throws `Error` past `max_entities`, and for a new entity after `number`.
  Id add(Key key);
  void number();

  [[nodiscard]] std::size_t size() const { return numbers_.size(); }
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  std::map<Key, std::uint32_t> numbers_;
  bool numbered_ = false;
};

/// Finds the entities of one event type, and remembers them by their bytes in the event.
class EntityReader {
 public:
  /// With no field, every event is the one entity `fallback_name`.
  EntityReader(EntityTable& table, std::optional<Field> field, std::string fallback_name)
      : table_(&table), field_(std::move(field)), fallback_name_(std::move(fallback_name)) {}

  EntityTable::Id read(const char* fields) {
    // Events of one entity tend to come in runs.
    if (!field_) {
      if (last_ == nullptr) last_ = table_->add({.name = fallback_name_});
    } else if (field_->is_string()) {
      const std::string_view text = field_->string(fields);
      if (last_ == nullptr || text != last_text_) find(text);
    } else {
      const std::uint64_t bits = field_->integer(fields);
      if (last_ == nullptr || bits != last_bits_) find(bits, *field_, fields);
    }
    return last_;
  }

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  void find(std::string_view text);
  void find(std::uint64_t bits, const Field& field, const char* fields);

  EntityTable* table_;
  std::optional<Field> field_;
  std::string fallback_name_;
  std::unordered_map<std::string, EntityTable::Id, TextHash, std::equal_to<>> by_text_;
  std::unordered_map<std::uint64_t, EntityTable::Id> by_bits_;

  EntityTable::Id last_ = nullptr;
  std::string_view last_text_;
  std::uint64_t last_bits_ = 0;
};

}  // namespace perdure::detail
