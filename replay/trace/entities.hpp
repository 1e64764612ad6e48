#pragma once

#include <perdure/trace_values.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

namespace perdure::detail {

/// Provisional numbers of recent entities, by keys that tell them apart exactly.
class EntityCache {
 public:
  struct Key {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    /// Never 0.
    std::uint32_t bytes = 0;
  };

  template <class LookUp>
  std::uint32_t number_of(const Key& key, const LookUp& look_up) {
    if (lines_.empty()) [[unlikely]] {
      allocate();
    }
    Line& line = lines_[(key.first * golden_ratio + key.last) * golden_ratio >> (64 - line_bits)];
    if (((line.first ^ key.first) | (line.last ^ key.last) | (line.bytes ^ key.bytes)) != 0)
        [[unlikely]] {
      line = {key.first, key.last, key.bytes, look_up()};
    }
    return line.number;
  }

 private:
  static constexpr int line_bits = 12;
  static constexpr std::uint64_t golden_ratio = 0x9E37'79B9'7F4A'7C15;

  struct Line {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    std::uint32_t bytes = 0;
    std::uint32_t number = 0;
  };

  [[gnu::noinline]] void allocate() { lines_.resize(std::size_t{1} << line_bits); }

  std::vector<Line> lines_;
};

/// The entities of several tables, numbered from 0 in ascending order.
struct NumberedEntities {
  std::vector<std::string> names;
  /// By table, and then by provisional number.
  std::vector<std::vector<std::uint32_t>> final_numbers;
};

/// The values of an entity field, each with a provisional number from when it was first seen. Past
/// `max_entities`, the members throw `Errc::limit_exceeded`.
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

  [[gnu::noinline]] std::uint32_t add(Key key);

  /// For an integer, an enum or a string. `integers` is used for values of this one type only.
  std::uint32_t number_of(const replay::Value& value, EntityCache& integers) {
    const auto look_up = [&] { return add_value(value); };
    if (value.type().is_integral()) return integers.number_of({value.as_uint(), 0, 1}, look_up);
    const std::string_view text = value.as_string();
    if (text.empty() || text.size() > 16) return number_of_text(text);

    // Two loads cover a short string. The slack after an event makes them safe.
    const std::size_t bytes = std::min<std::size_t>(text.size(), 8);
    EntityCache::Key key{.bytes = static_cast<std::uint32_t>(text.size())};
    std::memcpy(&key.first, text.data(), sizeof key.first);
    std::memcpy(&key.last, text.data() + text.size() - bytes, sizeof key.last);
    const std::uint64_t mask = ~std::uint64_t{0} >> (64 - 8 * bytes);
    return short_texts_.number_of({key.first & mask, key.last & mask, key.bytes}, look_up);
  }

  static NumberedEntities number(const std::vector<EntityTable>& tables);

 private:
  [[gnu::noinline]] std::uint32_t add_value(replay::Value value);
  [[gnu::noinline]] std::uint32_t number_of_text(std::string_view text);

  std::map<Key, std::uint32_t> numbers_;
  EntityCache short_texts_;
  /// These view the names in `numbers_`.
  std::unordered_map<std::string_view, std::uint32_t> other_texts_;
};

}  // namespace perdure::detail
