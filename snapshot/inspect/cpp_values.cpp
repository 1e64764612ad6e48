#include "snapshot/inspect/cpp_values.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "snapshot/inspect/cpp_scalars.hpp"
#include "snapshot/inspect/names.hpp"
#include "snapshot/model/values/elements.hpp"

namespace perdure::detail::inspect {
namespace {

using Shape = Shown::Shape;

constexpr const char* optimized_out = "<optimized out>";
constexpr const char* invalid = "<invalid>";

std::string hex(Address address) { return fmt::format("{:#x}", address); }
std::string not_saved(Address address) { return hex(address) + " <not in the snapshot>"; }
std::string in_parentheses(const Type& type) { return '(' + tidy(type.qualified_name()) + ')'; }

bool is_standard(const Type& type) {
  return type.package == "std" || type.package.starts_with("std::") || type.package == "__gnu_cxx";
}

/// The bytes without which nothing of a value can be shown. Its parts are checked in their turn.
Range essential_bytes(const Type& type) {
  if (const std::uint64_t count = anchored_bytes(type)) return {type.anchor, type.anchor + count};
  const bool has_parts = type.form == Form::structure || type.form == Form::plain_union ||
                         type.form == Form::closure || type.form == Form::array;
  return {0, has_parts ? 0 : type.size};
}

class CppPrinter {
 public:
  CppPrinter(SnapshotView& view, const Local* local, const ValueLimits& limits)
      : view_(view), local_(local), tree_(limits) {}

  Shown show(const Object& object) {
    Shown shown = object.bits    ? show_integer(*object.type, *object.bits)
                  : object.value ? content(*object.value)
                                 : leaf(optimized_out);
    shown.name = object.name;
    shown.type = tidy(object.type->qualified_name());
    return shown;
  }

 private:
  Shown show(Value value) { return show(Object{"", value.type, value}); }

  Shown content(Value value) {
    const Type& type = *value.type;
    const Range essential = essential_bytes(type);
    if (essential.size() != 0 &&
        is_missing(local_, value.bytes + essential.begin, essential.size())) {
      return leaf(optimized_out);
    }
    switch (type.form) {
      case Form::boolean:
      case Form::signed_integer:
      case Form::unsigned_integer:
      case Form::floating:
      case Form::complex:
        return show_number(value);
      case Form::structure:
      case Form::plain_union:
      case Form::closure:
      case Form::yield:
        if (type.role == Role::string_stream) return text(value);
        return tree_.once({address_of(value.bytes), &type}, [&] { return members(value); });
      case Form::pointer:
      case Form::reference:
      case Form::unique_pointer:
      case Form::shared_pointer:
      case Form::weak_pointer:
      case Form::unique_array:
        return pointer(value);
      case Form::function_pointer:
        return function(value.anchored(0));
      case Form::array:
      case Form::string:
      case Form::string_view:
      case Form::vector:
      case Form::span:
        return is_text_unit(*type.element) ? text(value) : elements(value);
      case Form::deque:
      case Form::list:
      case Form::forward_list:
      case Form::tree:
      case Form::hash_table:
        return elements(value);
      case Form::bit_vector:
        return bits(value);
      case Form::control_block:
      case Form::optional:
      case Form::variant:
      case Form::any:
      case Form::function_object:
        return held(value);
      case Form::external:
        return external(value);
      case Form::signature:
      case Form::unknown:
        break;
    }
    if (type.size == 0) return leaf("<incomplete type>");
    return show_bytes({value.bytes, type.size}, tree_.limits().elements);
  }

  Shown members(Value object) {
    std::vector<Object> all = members_of(view_, object);
    const bool is_library = is_standard(*object.type);
    // An atomic, a duration, an iterator or a path is shown as what it wraps.
    if (is_library && !all.empty() &&
        (all.front().name == "_M_pathname" ||
         (all.size() == 1 && all.front().name.starts_with('_')))) {
      all.front().name.clear();
      return tree_.holder("", [&] { return show(all.front()); });
    }
    const bool is_tuple = is_library && object.type->name.starts_with("tuple<");
    return tree_.group(is_tuple ? Shape::elements : Shape::members, {}, indexes_below(all.size()),
                       [&](Shown& group, auto i) { group.parts.push_back(show(all[i])); });
  }

  Shown text(Value container) {
    const Type& unit = *container.type->element;
    if (container.type->form == Form::array) {
      Bytes bytes{container.bytes, container.type->length * unit.size};
      if (is_missing(local_, bytes.data(), bytes.size())) return leaf(optimized_out);
      const std::size_t used = text_of(bytes).find_last_not_of('\0') + 1;
      bytes = bytes.first((used + unit.size - 1) / unit.size * unit.size);
      return show_text(unit, bytes, tree_.limits().characters);
    }
    const auto extent = read_extent(container);
    std::uint64_t size = 0;
    if (!extent || !is_text_unit(unit) || __builtin_mul_overflow(extent->count, unit.size, &size)) {
      return leaf(invalid);
    }
    const std::byte* bytes = view_.find(extent->address, size);
    if (bytes == nullptr && size != 0) return leaf(not_saved(extent->address));
    return show_text(unit, {bytes, size}, tree_.limits().characters);
  }

  /// Up to its terminator, or as far as it can be read.
  Shown c_string(const Type& unit, Address address) {
    const std::uint64_t most = tree_.limits().characters;
    std::uint64_t length = 0;
    const std::byte* start = nullptr;
    for (; length <= most; ++length) {
      const std::byte* bytes = view_.find(address, (length + 1) * unit.size);
      if (bytes == nullptr) break;
      start = bytes;
      if (text_of({bytes + length * unit.size, unit.size}).find_first_not_of('\0') ==
          std::string_view::npos) {
        break;
      }
    }
    if (start == nullptr) return leaf(not_saved(address));
    Shown shown = show_text(unit, {start, std::min(length, most) * unit.size}, most);
    if (length > most) {
      shown.text += "...";
      shown.size.reset();
      shown.is_cut = true;
    }
    return shown;
  }

  Shown elements(Value container) {
    Elements all{view_, container};
    auto next = [&all, run = std::optional<Run>{}, index = std::uint64_t{0}]() mutable {
      if (!run || index == run->count) {
        run = all.next();
        index = 0;
      }
      return run ? std::optional{(*run)[index++]} : std::nullopt;
    };
    const Type& type = *container.type;
    const bool is_map = type.mapped != nullptr && type.element->fields.size() == 2;
    Shown shown = tree_.group(is_map ? Shape::entries : Shape::elements, all.size(), next,
                              [&](Shown& group, Value element) {
                                if (is_map) return add_entry(group, element);
                                group.parts.push_back(show(element));
                              });
    if (!all.is_broken()) return shown;
    if (shown.parts.empty())
      return leaf(all.unreadable() != 0 ? not_saved(all.unreadable()) : invalid);
    shown.text = invalid;
    return shown;
  }

  void add_entry(Shown& map, Value pair) {
    const auto half = [&](const Field& field) {
      return show(Object{"", field.type, read_field(view_, pair, field)});
    };
    map.keys.push_back(half(pair.type->fields[0]));
    map.parts.push_back(half(pair.type->fields[1]));
  }

  Shown bits(Value vector) {
    const auto extent = read_extent(vector);
    if (!extent || (extent->count != 0 && view_.find(extent->address, 1) == nullptr)) {
      return leaf(invalid);
    }
    return tree_.group(
        Shape::elements, extent->count, indexes_below(extent->count),
        [&](Shown& group, auto i) { group.parts.push_back(show(bit_of(view_, *extent, i))); });
  }

  Shown owned_elements(Value pointer, const std::string& lead) {
    const auto found = owned_array(view_, pointer);
    if (!found) return leaf(not_saved(pointer.anchored(0)));
    const Type& element = *pointer.type->element;
    const AdjacentElements extent = *found;
    const Run run{{&element, extent.address, view_.find(extent.address, 0)}, extent.count};
    return tree_.holder(lead + " ->", [&] {
      return tree_.group(Shape::elements, run.count, indexes_below(run.count),
                         [&](Shown& group, auto i) { group.parts.push_back(show(run[i])); });
    });
  }

  Shown pointer(Value value) {
    const Type& type = *value.type;
    const Address address = value.anchored(0);
    if (address == 0) return leaf("nullptr");
    if (type.form == Form::pointer && type.element != nullptr && is_text_unit(*type.element)) {
      return c_string(*type.element, address);
    }

    std::string lead = hex(address);
    if (type.form == Form::shared_pointer || type.form == Form::weak_pointer) {
      if (const auto counts = read_share_counts(view_, value)) {
        if (counts->owners == 0 && type.form == Form::weak_pointer) return leaf("<expired>");
        lead += fmt::format(" (use count {})", counts->owners);
      }
    }
    if (type.element == nullptr || type.element->size == 0) return leaf(lead);
    if (owns_array(type)) return owned_elements(value, lead);
    const auto found = read_target(view_, value);
    if (!found && view_.bytes_from(address)) return leaf(lead + " <does not fit in its block>");
    if (!found) return leaf(not_saved(address));

    const Value target = *found;
    lead = type.form == Form::reference ? "" : lead + " ->";
    if (target.type != type.element)
      lead.append(lead.empty() ? "" : " ").append(in_parentheses(*target.type));
    return tree_.holder(lead, [&] { return show(target); });
  }

  Shown function(Address address) {
    if (address == 0) return leaf("nullptr");
    const Code* code = view_.code_at(address);
    if (code == nullptr || code->name.empty()) return leaf(hex(address));
    return leaf(fmt::format("{} <{}>", hex(address), tidy(code->name)));
  }

  Shown held(Value holder) {
    const Form form = holder.type->form;
    const Held content = read_held(view_, holder);
    if (content.is_empty) return leaf(form == Form::optional ? "nullopt" : "<empty>");
    if (!content.value) return leaf(content.manager != 0 ? "<of an unknown type>" : invalid);
    const Value inner = *content.value;
    const bool is_fixed = form == Form::optional || form == Form::control_block;
    return tree_.holder(is_fixed ? "" : in_parentheses(*inner.type), [&] { return show(inner); });
  }

  /// An `External` is its owner's cookie and an id.
  static Shown external(Value handle) {
    if (handle.type->size < 16) return leaf(invalid);
    const std::uint64_t id = handle.word(8);
    return id == 0 ? leaf("<empty>") : leaf(fmt::format("<external {:#x}>", id), hex(id));
  }

  SnapshotView& view_;
  const Local* local_;
  TreeBuilder tree_;
};

}  // namespace

Shown show_variable(SnapshotView& view, const Variable& variable, const ValueLimits& limits) {
  return CppPrinter{view, variable.local, limits}.show(variable.object);
}

}  // namespace perdure::detail::inspect
