#pragma once

#include <perdure/trace_values.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "schema/base/unaligned.hpp"

namespace perdure::detail {

/// The string at `text` padded with zeros, or nothing if it has 16 bytes or more. It reads 16
/// wherever the string ends, since measuring and hashing a short name costs more than its event.
inline std::optional<std::array<std::uint64_t, 2>> short_words(const char* text) {
  // The lowest bit of the result, if it has any, is the top bit of the first zero byte.
  const auto zero_marks = [](std::uint64_t word) {
    return (word - 0x0101'0101'0101'0101) & ~word & 0x8080'8080'8080'8080;
  };
  const auto through_lowest = [](std::uint64_t marks) { return marks ^ (marks - 1); };
  const auto first = load_unaligned<std::uint64_t>(text);
  const auto second = load_unaligned<std::uint64_t>(text + sizeof first);
  if ((zero_marks(first) | zero_marks(second)) == 0) return std::nullopt;
  const std::uint64_t goes_on = -static_cast<std::uint64_t>(zero_marks(first) == 0);
  return std::array{first & through_lowest(zero_marks(first)),
                    second & through_lowest(zero_marks(second)) & goes_on};
}

/// Provisional numbers of recent entities, by keys that tell them apart exactly.
class EntityCache {
 public:
  /// The second word is never all ones, which marks an empty line.
  using Key = std::array<std::uint64_t, 2>;

  template <class LookUp>
  std::uint32_t number_of(const Key& key, const LookUp& look_up) {
    if (lines_.empty()) [[unlikely]] {
      allocate();
    }
    Line& line = lines_[(key[0] * golden_ratio + key[1] * root_of_three) >> (64 - line_bits)];
    if (line.key[0] != key[0] || line.key[1] != key[1]) [[unlikely]] {
      line = {key, look_up()};
    }
    return line.number;
  }

 private:
  static constexpr int line_bits = 12;
  static constexpr std::uint64_t golden_ratio = 0x9E37'79B9'7F4A'7C15;
  static constexpr std::uint64_t root_of_three = 0xBB67'AE85'84CA'A73B;

  struct Line {
    Key key{0, ~std::uint64_t{0}};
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

  /// For an integer, an enum or a string. `integers` is used for values of this one field only.
  std::uint32_t number_of(const replay::Value& value, EntityCache& integers) {
    const auto look_up = [&] { return add_value(value); };
    if (value.type().is_integral()) return integers.number_of({value.as_uint(), 0}, look_up);
    const auto words = short_words(value.as_string().data());
    return words ? short_texts_.number_of(*words, look_up) : number_of_text(value.as_string());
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
