#pragma once

// Values as a debugger shows them, in either language: a tree of texts, cut to a useful size.

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace perdure::detail::inspect {

struct ValueLimits {
  /// Of each container.
  std::uint64_t elements = 16;
  /// Of each string.
  std::uint64_t characters = 200;
  /// Levels of objects and containers.
  std::uint64_t depth = 5;
};

/// `name`, `type` and `text` are safe to print.
struct Shown {
  enum class Shape : std::uint8_t {
    leaf,
    holder,  ///< A pointer, optional or the like, with one part.
    members,
    elements,
    entries,  ///< Each part has a key.
  };
  using Scalar =
      std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string>;

  Shape shape = Shape::leaf;
  /// Of a variable or member.
  std::string name = {};
  std::string type = {};
  /// A leaf as source code has it, or what precedes the parts.
  std::string text = {};
  /// A leaf as data. A string is not escaped.
  Scalar value = {};
  /// The full length of a container or string, if it is known.
  std::optional<std::uint64_t> size = {};
  std::vector<Shown> keys = {};
  std::vector<Shown> parts = {};
  /// There are more parts or characters than these.
  bool is_cut = false;
};

Shown leaf(std::string text, Shown::Scalar value = {});

/// `text` between `mark`s, with C's escapes.
std::string in_quotes(std::string_view text, char mark = '"');

/// The string that is or begins with `text`, in at most `most` bytes.
Shown string_leaf(std::string_view text, std::uint64_t most);

/// Appends `value` to the last line of `out`, going on in lines of `indent` or more if it is long.
void append_text(std::string& out, const Shown& value, std::size_t indent);

/// Builds the inner nodes of one variable's tree. Whatever the data, it bounds their number in
/// proportion to the limits, and their nesting by a constant.
class TreeBuilder {
 public:
  /// An object's address and type.
  using Identity = std::pair<std::uint64_t, const void*>;

  explicit TreeBuilder(const ValueLimits& limits);

  [[nodiscard]] const ValueLimits& limits() const { return limits_; }

  /// Calls `add(group, item)` for each item that `next()` gives, as far as the limits allow.
  template <class Next, class Add>
  Shown group(Shown::Shape shape, std::optional<std::uint64_t> size, Next next, Add add) {
    Shown shown{.shape = shape, .size = size};
    const bool is_too_deep = depth_++ >= limits_.depth;
    while (const auto item = next()) {
      const bool is_full = shape != Shown::Shape::members && shown.parts.size() >= limits_.elements;
      shown.is_cut = is_too_deep || is_full || !enter();
      if (shown.is_cut) break;
      add(shown, *item);
      --nesting_;
    }
    --depth_;
    return shown;
  }

  /// `text`, followed by what `show()` gives.
  template <class Show>
  Shown holder(std::string text, Show show) {
    Shown shown{.shape = Shown::Shape::holder, .text = std::move(text)};
    shown.is_cut = !enter();
    if (shown.is_cut) return shown;
    shown.parts.push_back(show());
    --nesting_;
    return shown;
  }

  /// What `show()` gives, unless the same object is already being shown.
  template <class Show>
  Shown once(Identity object, Show show) {
    if (!open_.insert(object).second) return leaf("<cycle>");
    Shown shown = show();
    open_.erase(object);
    return shown;
  }

 private:
  bool enter();

  ValueLimits limits_;
  std::uint64_t values_left_;
  std::uint64_t depth_ = 0;
  std::uint64_t nesting_ = 0;
  std::set<Identity> open_;
};

/// A `next` for `TreeBuilder::group` that gives the numbers below `count`.
inline auto indexes_below(std::uint64_t count) {
  return [count, index = std::uint64_t{0}]() mutable {
    return index < count ? std::optional{index++} : std::nullopt;
  };
}

}  // namespace perdure::detail::inspect
