// Seeds choose C++ types at compile time, and values for them at run time. The text that
// babeltrace2 should print is made together with each value, and owes nothing to the recorder.

#include <perdure/facility.hpp>
#include <perdure/trace.hpp>

#include <limits>
#include <random>
#include <sstream>
#include <utility>

#include "tests/recording/recorded.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

namespace perdure::test {
namespace {

enum class Counting : std::uint8_t { a, b };
PERDURE_TRACE_ENUM(Counting, a, b);
enum class Negative : std::int16_t { a = 300, b = -2 };
PERDURE_TRACE_ENUM(Negative, a, b);
enum class Lowest : std::int64_t { a = std::numeric_limits<std::int64_t>::min(), b = 0 };
PERDURE_TRACE_ENUM(Lowest, a, b);
enum class Highest : std::uint64_t { a = std::numeric_limits<std::uint64_t>::max(), b = 1 };
PERDURE_TRACE_ENUM(Highest, a, b);

using Leaves = std::tuple<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t,
                          std::uint32_t, std::int64_t, std::uint64_t, bool, float, double, TraceHex,
                          std::string, Counting, Negative, Lowest, Highest>;

template <std::uint64_t Number>
using Leaf = std::tuple_element_t<Number % std::tuple_size_v<Leaves>, Leaves>;

/// The names are those that a sequence has in the metadata.
template <class Length, class Items>
struct Pair {
  Length length;
  Items items;
  friend PERDURE_TRACE_STRUCT(Pair, length, items);
};

constexpr std::uint64_t scrambled(std::uint64_t seed) {
  return (seed + 1) * 0x9E3779B97F4A7C15 >> 23;
}

template <std::uint64_t Seed, int Depth>
auto generate() {
  constexpr std::uint64_t next = scrambled(Seed);
  // NOLINTNEXTLINE(bugprone-branch-clone): the branches that are left out look alike to it.
  if constexpr (Depth == 0) {
    return Leaf<next>{};
  } else if constexpr (next % 3 == 0) {
    return std::array<decltype(generate<next, Depth - 1>()), 1 + Seed % 3>{};
  } else if constexpr (next % 3 == 1) {
    return std::vector<decltype(generate<next, Depth - 1>())>{};
  } else {
    return Pair<decltype(generate<next, Depth - 1>()), decltype(generate<next + 1, Depth / 2>())>{};
  }
}

class ValueMaker {
 public:
  explicit ValueMaker(std::uint64_t seed) : random_(seed) {}

  /// What babeltrace2 prints for the values made since the last call.
  std::string take_text() { return std::exchange(text_, {}).str(); }

  template <class T>
  T make() {
    return make(std::type_identity<T>{});
  }

 private:
  template <class T>
  T make(std::type_identity<T>) {
    T value{};
    if constexpr (std::is_enum_v<T>) {
      const std::uint64_t choice = random_() % 3;
      value = std::array{T::a, T::b, T{77}}[choice];
      text_ << "( " << std::array{"\"a\"", "\"b\"", "<unknown>"}[choice]
            << " : container = " << +static_cast<std::underlying_type_t<T>>(value) << " )";
    } else if constexpr (std::same_as<T, TraceHex>) {
      value.value = random_();
      text_ << "0x" << std::hex << std::uppercase << value.value << std::dec;
    } else if constexpr (std::same_as<T, std::string>) {
      // Never empty: babeltrace2 2.0.4 would print the field's value from an earlier event.
      do {
        value += std::array{"a", " ", "é", "}"}[random_() % 4];
      } while (random_() % 4 != 0);
      text_ << '"' << value << '"';
    } else if constexpr (std::floating_point<T>) {
      // babeltrace2 prints six digits, and these have no more.
      value = static_cast<T>(random_() % 16000) / 8 - 1000;
      text_ << value;
    } else {
      using Limits = std::numeric_limits<T>;
      value = std::array{Limits::min(), Limits::max(), static_cast<T>(random_())}[random_() % 3];
      text_ << +value;
    }
    return value;
  }

  template <class T, std::size_t Length>
  std::array<T, Length> make(std::type_identity<std::array<T, Length>>) {
    std::array<T, Length> array{};
    make_elements(array);
    return array;
  }

  template <class T>
  std::vector<T> make(std::type_identity<std::vector<T>>) {
    std::vector<T> sequence(random_() % 4);
    text_ << "{ length = " << sequence.size() << ", items = ";
    make_elements(sequence);
    text_ << " }";
    return sequence;
  }

  template <class Length, class Items>
  Pair<Length, Items> make(std::type_identity<Pair<Length, Items>>) {
    Pair<Length, Items> pair{};
    text_ << "{ length = ";
    pair.length = make<Length>();
    text_ << ", items = ";
    pair.items = make<Items>();
    text_ << " }";
    return pair;
  }

  template <class Range>
  void make_elements(Range& range) {
    text_ << '[';
    for (std::size_t i = 0; i < range.size(); ++i) {
      text_ << (i == 0 ? " [" : ", [") << i << "] = ";
      range[i] = make<typename Range::value_type>();
    }
    text_ << " ]";
  }

  std::mt19937_64 random_;
  std::ostringstream text_;
};

/// Each seed also has three leaves of its own, so that six seeds use all of them.
template <std::size_t Seed>
void record_generated(Lines& expected) {
  using Event = Pair<Pair<Leaf<3 * Seed>, Pair<Leaf<3 * Seed + 1>, Leaf<3 * Seed + 2>>>,
                     decltype(generate<Seed, 2 + Seed % 3>())>;
  const std::string name = "generated" + std::to_string(Seed);
  const TraceFacility<Event> facility{name, "event"};
  ValueMaker maker{Seed};
  for (int i = 0; i < 50; ++i) {
    facility.record(maker.make<Event>());
    expected.push_back(name + ":event " + maker.take_text());
  }
}

TEST_CASE("babeltrace2 reads generated facilities as they were written", "[recording]") {
  const TempDir folder;
  const TraceRecorder recorder{folder.path()};
  Lines expected;
  [&]<std::size_t... Seeds>(std::index_sequence<Seeds...>) {
    (record_generated<Seeds>(expected), ...);
  }
  (std::make_index_sequence<6>{});

  const Lines printed = printed_by_babeltrace(folder.path(), "generated");
  REQUIRE(printed.size() == expected.size());
  for (std::size_t i = 0; i < printed.size(); ++i) REQUIRE(printed[i] == expected[i]);
  CHECK(printed_by_perdure(folder.path(), "generated*").size() == expected.size());
}

}  // namespace
}  // namespace perdure::test
