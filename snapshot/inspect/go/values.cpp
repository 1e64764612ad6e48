#include "snapshot/inspect/go/values.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "snapshot/inspect/go/scan.hpp"
#include "snapshot/inspect/names.hpp"
#include "snapshot/inspect/path.hpp"

namespace perdure::detail::inspect {
namespace {

using Shape = Shown::Shape;

bool is(const GoValue& value, GoKind kind) {
  return value.type->kind == kind && !value.type->is_opaque;
}

/// Some adjacent elements of an array, or one value that is in none.
struct Span {
  GoValue storage;
  bool is_array = true;
  std::uint64_t first = 0;
  std::uint64_t count = 0;

  [[nodiscard]] GoValue operator[](std::uint64_t index) const {
    return is_array ? storage[first + index] : storage;
  }
};

Bytes small_integers() {
  static const auto table = [] {
    std::array<std::uint64_t, GoRef::small_integers_bytes / 8> numbers{};
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }();
  return std::as_bytes(std::span{table});
}

/// The part of `whole` that holds the byte at `offset`, which becomes an offset in that part.
std::optional<GoValue> part_at(const GoValue& whole, std::uint64_t& offset) {
  if (is(whole, GoKind::array)) {
    const std::uint64_t size = whole.type->element->size.value_or(0);
    const std::uint64_t index = size == 0 ? 0 : offset / size;
    if (index >= whole.type->length) return std::nullopt;
    offset -= index * size;
    return whole[index];
  }
  if (!is(whole, GoKind::structure)) return std::nullopt;
  const auto field = std::find_if(whole.parts->rbegin(), whole.parts->rend(),
                                  [&](auto& part) { return part.field->offset <= offset; });
  if (field == whole.parts->rend()) return std::nullopt;
  offset -= field->field->offset;
  return *field;
}

/// Follows references, which count bytes of Go's memory and not of the encoding.
class Resolver {
 public:
  explicit Resolver(const GoState& state) : state_(state) {}

  /// What a pointer, interface or map refers to.
  [[nodiscard]] std::optional<GoValue> target(const GoValue& value) const {
    const GoType* type = is(value, GoKind::pointer) ? value.type->element
                         : is_map_reference(value)  ? value.type
                                                    : value.held;
    const auto span = type == nullptr ? std::nullopt : locate(value.ref, *type, 1);
    return span ? std::optional{(*span)[0]} : std::nullopt;
  }

  [[nodiscard]] std::optional<Span> elements(const GoValue& value) const {
    if (is(value, GoKind::array)) return Span{value, true, 0, value.type->length};
    if (!is(value, GoKind::slice)) return std::nullopt;
    return value.length == 0 ? Span{} : locate(value.ref, *value.type->element, value.length);
  }

  [[nodiscard]] std::optional<Bytes> text(const GoValue& string) const {
    if (string.length == 0) return Bytes{};
    if (string.ref.region == GoRef::small_integers) {
      return small_integers().subspan(string.ref.offset, string.length);
    }
    std::uint64_t offset = string.ref.offset;
    std::optional<GoValue> place = region(string.ref);
    while (place && !place->type->is_byte_array()) place = part_at(*place, offset);
    if (!place || offset + string.length > place->bytes.size()) return std::nullopt;
    return place->bytes.subspan(offset, string.length);
  }

  static bool is_map_reference(const GoValue& value) {
    return is(value, GoKind::map) && value.parts == nullptr;
  }

 private:
  [[nodiscard]] std::optional<GoValue> region(GoRef ref) const {
    if (ref.region < 1) return std::nullopt;
    return state_.regions()[static_cast<std::size_t>(ref.region - 1)].value;
  }

  [[nodiscard]] std::optional<Span> locate(GoRef ref, const GoType& type,
                                           std::uint64_t count) const {
    const std::uint64_t size = type.size.value_or(0);
    if (ref.region == GoRef::small_integers) {
      if (!type.is_scalar() || count != 1 || ref.offset + size > small_integers().size()) return {};
      return Span{
          {.type = &type, .bytes = small_integers().subspan(ref.offset, size)}, false, 0, 1};
    }
    // Go converts freely between types that are the same but for their names.
    const auto is_wanted = [&](const GoType& found) {
      return found.spelling == type.spelling || (found.is_scalar() && found.kind == type.kind);
    };
    std::uint64_t offset = ref.offset;
    for (auto place = region(ref); place; place = part_at(*place, offset)) {
      if (offset == 0 && count == 1 && is_wanted(*place->type)) return Span{*place, false, 0, 1};
      if (is(*place, GoKind::array) && is_wanted(*place->type->element)) {
        const std::uint64_t first = size == 0 ? 0 : offset / size;
        if (first * size != offset || first + count > place->type->length) break;
        return Span{*place, true, first, count};
      }
    }
    return std::nullopt;
  }

  const GoState& state_;
};

class GoPrinter {
 public:
  GoPrinter(const GoState& state, const ValueLimits& limits) : resolver_(state), tree_(limits) {}

  Shown show(const GoValue& value) {
    const auto show_content = [&] { return content(value); };
    Shown shown =
        value.parts == nullptr ? show_content() : tree_.once({0, value.parts}, show_content);
    shown.type = value.type->spelling;
    return shown;
  }

 private:
  Shown content(const GoValue& value) {
    if (value.type->is_opaque) return list(Shape::elements, *value.parts, value.type->spelling);
    if (value.type->is_scalar()) return show_go_scalar(value);
    switch (value.type->kind) {
      case GoKind::structure:
        return list(Shape::members, *value.parts, "");
      case GoKind::array:
      case GoKind::slice:
        return sequence(value);
      case GoKind::string:
        if (const auto text = resolver_.text(value)) return string(*text);
        return leaf(to_text(value.ref));
      case GoKind::function:
        if (value.function == nullptr) return leaf("nil");
        if (value.parts == nullptr) return leaf(tidy(value.function->name));
        return list(Shape::members, *value.parts->front().parts, tidy(value.function->name));
      default:
        return value.parts != nullptr ? entries(*value.parts) : reference(value);
    }
  }

  Shown string(Bytes text) { return string_leaf(text_of(text), tree_.limits().characters); }

  Shown list(Shape shape, const std::vector<GoValue>& parts, std::string text) {
    Shown shown = tree_.group(shape, {}, indexes_below(parts.size()), [&](Shown& group, auto i) {
      Shown& part = group.parts.emplace_back(show(parts[i]));
      if (parts[i].field != nullptr) part.name = tidy(parts[i].field->name);
    });
    shown.text = std::move(text);
    return shown;
  }

  Shown entries(const std::vector<GoValue>& parts) {
    const std::uint64_t count = parts.size() / 2;
    return tree_.group(Shape::entries, count, indexes_below(count), [&](Shown& group, auto i) {
      group.keys.push_back(show(parts[2 * i]));
      group.parts.push_back(show(parts[2 * i + 1]));
    });
  }

  Shown sequence(const GoValue& value) {
    const auto found = resolver_.elements(value);
    if (!found || (is(value, GoKind::slice) && value.ref.region == GoRef::nil)) {
      return leaf(to_text(value.ref));
    }
    const Span& span = *found;
    if (span.count != 0 && span.is_array && span.storage.type->is_byte_array()) {
      return string(span.storage.bytes.subspan(span.first, span.count));
    }
    return tree_.group(Shape::elements, span.count, indexes_below(span.count),
                       [&](Shown& group, auto i) { group.parts.push_back(show(span[i])); });
  }

  Shown reference(const GoValue& value) {
    const std::string held = value.held == nullptr ? "" : '(' + value.held->spelling + ')';
    const auto found = resolver_.target(value);
    if (!found) return leaf(held + (held.empty() ? "" : " ") + to_text(value.ref));

    const GoValue& target = *found;
    const auto show_target = [&] { return show(target); };
    if (Resolver::is_map_reference(value)) return tree_.holder("", show_target);
    return tree_.holder(held.empty() ? to_text(value.ref) + " ->" : held, show_target);
  }

  Resolver resolver_;
  TreeBuilder tree_;
};

class GoPathFollower {
 public:
  explicit GoPathFollower(const GoState& state) : state_(state), resolver_(state) {}

  [[nodiscard]] GoValue take(GoValue value, const PathStep& step) const {
    if (step.kind == PathStep::Kind::dereference) {
      if (const auto target = resolver_.target(value)) return *target;
      step.refuse("points to nothing that can be shown");
    }
    for (std::size_t hops = 0; hops < max_go_depth; ++hops) {
      const auto target = resolver_.target(value);
      if (!target) break;
      value = *target;
    }
    if (is(value, GoKind::function) && value.parts != nullptr) value = value.parts->front();
    return step.kind == PathStep::Kind::member ? member(value, step) : element(value, step);
  }

 private:
  static GoValue member(const GoValue& value, const PathStep& step) {
    std::vector<std::string> names;
    if (!is(value, GoKind::structure)) step.refuse_member(names);
    for (const GoValue& part : *value.parts) {
      if (part.field->name == step.text) return part;
      names.push_back(tidy(part.field->name));
    }
    step.refuse_member(names);
  }

  [[nodiscard]] GoValue element(const GoValue& value, const PathStep& step) const {
    if (const auto span = resolver_.elements(value)) {
      const auto position = step.position(false);
      if (!position || *position >= span->count) step.refuse_subscript(span->count);
      return (*span)[*position];
    }
    if (!is(value, GoKind::map) || value.parts == nullptr) step.refuse("has no elements");
    const std::vector<GoValue>& parts = *value.parts;
    const auto position = step.position(true);
    const ValueLimits limits{.characters = step.text.size(), .depth = 0};
    for (std::size_t i = 0; i < parts.size() / 2; ++i) {
      if (position ? i == *position : step.names(GoPrinter{state_, limits}.show(parts[2 * i]))) {
        return parts[2 * i + 1];
      }
    }
    step.refuse_subscript(parts.size() / 2);
  }

  const GoState& state_;
  Resolver resolver_;
};

}  // namespace

Shown show_go_value(const GoState& state, std::string_view path, const ValueLimits& limits) {
  GoValue value = state.root().value;
  if (!path.empty()) {
    for (const PathStep& step : parse_path(path)) value = GoPathFollower{state}.take(value, step);
  }
  // An interface's dynamic type says more as the type of the whole.
  if (value.held != nullptr) value = Resolver{state}.target(value).value_or(value);
  Shown shown = GoPrinter{state, limits}.show(value);
  shown.name = path.empty() ? "root" : tidy(path);
  return shown;
}

}  // namespace perdure::detail::inspect
