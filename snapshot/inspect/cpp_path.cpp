#include "snapshot/inspect/cpp_path.hpp"

#include <algorithm>

#include "snapshot/inspect/cpp_values.hpp"
#include "snapshot/model/values/elements.hpp"

namespace perdure::detail::inspect {
namespace {

bool is_pointer(Form form) {
  return form == Form::pointer || form == Form::reference || form == Form::unique_pointer ||
         form == Form::unique_array || form == Form::shared_pointer || form == Form::weak_pointer;
}

bool is_holder(Form form) {
  return form == Form::optional || form == Form::variant || form == Form::any ||
         form == Form::function_object;
}

bool has_elements(Form form) {
  return form == Form::array || (form >= Form::string && form <= Form::hash_table);
}

Object object_of(Value value) { return {"", value.type, value}; }

/// Takes one step of a path.
class Stepper {
 public:
  Stepper(SnapshotView& view, const Local* local, const PathStep& step)
      : view_(view), local_(local), step_(step) {}

  Object from(const Object& object) {
    if (object.bits) step_.refuse("has no parts");
    if (!object.value) step_.refuse("is optimized out");
    Value value = *object.value;
    for (std::size_t hops = 0; hops < max_saved_type_depth && is_transparent(*value.type); ++hops) {
      value = inside(value);
    }
    if (step_.kind == PathStep::Kind::dereference) return object_of(inside(value));
    if (step_.kind == PathStep::Kind::member) return member(value);
    if (is_pointer(value.type->form)) return offset_from(value);
    if (value.type->form == Form::bit_vector) return bit(value);
    if (has_elements(value.type->form)) return element(value);
    if (value.type->name.starts_with("tuple<")) return member(value);
    step_.refuse("has no elements");
  }

 private:
  /// Whether the step applies to what a value of `type` holds or points to.
  [[nodiscard]] bool is_transparent(const Type& type) const {
    if (step_.kind == PathStep::Kind::dereference) return type.form == Form::reference;
    if (step_.kind == PathStep::Kind::subscript && is_pointer(type.form)) {
      if (owns_array(type)) return false;
      if (type.form == Form::pointer)
        return type.element != nullptr && has_elements(type.element->form);
    }
    return is_pointer(type.form) || is_holder(type.form);
  }

  void require_present(Value value) const {
    if (is_missing(local_, value.bytes + value.type->anchor, anchored_bytes(*value.type))) {
      step_.refuse("is optimized out");
    }
  }

  Value inside(Value value) {
    require_present(value);
    if (is_pointer(value.type->form)) {
      if (const auto target = read_target(view_, value)) return *target;
      step_.refuse(value.anchored(0) == 0 ? "is null" : "points to nothing that can be shown");
    }
    if (!is_holder(value.type->form)) step_.refuse("is not a pointer");
    const Held held = read_held(view_, value);
    if (!held.value) step_.refuse(held.is_empty ? "is empty" : "holds nothing that can be shown");
    return *held.value;
  }

  /// A derived class's member comes later than the one that it hides.
  Object member(Value object) {
    const std::vector<Object> members = members_of(view_, object);
    const auto found =
        std::ranges::find(members.rbegin(), members.rend(), step_.text, &Object::name);
    if (found != members.rend()) return *found;
    std::vector<std::string> names(members.size());
    std::ranges::transform(members, names.begin(), &Object::name);
    step_.refuse_member(names);
  }

  Object offset_from(Value pointer) {
    require_present(pointer);
    const Type* type = pointer.type->element;
    const auto position = step_.position(false);
    std::uint64_t offset = 0;
    if (const auto array = owns_array(*pointer.type) ? owned_array(view_, pointer) : std::nullopt) {
      if (position >= array->count) step_.refuse_subscript(array->count);
    }
    if (type != nullptr && position && !__builtin_mul_overflow(*position, type->size, &offset) &&
        offset + type->size > offset &&
        view_.find(pointer.anchored(0), offset + type->size) != nullptr) {
      if (const auto value = value_at(view_, *type, pointer.anchored(0) + offset)) {
        return object_of(*value);
      }
    }
    step_.refuse_subscript({});
  }

  Object bit(Value vector) {
    require_present(vector);
    const AdjacentElements extent = read_extent(vector).value_or(AdjacentElements{});
    const auto position = step_.position(false);
    if (!position || *position >= extent.count) step_.refuse_subscript(extent.count);
    return bit_of(view_, extent, *position);
  }

  Object element(Value container) {
    require_present(container);
    const bool is_map = container.type->mapped != nullptr;
    const auto position = step_.position(is_map);
    Elements elements{view_, container};
    std::uint64_t skipped = 0;
    while (const auto run = elements.next()) {
      if (position && *position - skipped < run->count)
        return object_of((*run)[*position - skipped]);
      skipped += run->count;
      if (position || !is_map) continue;
      const std::vector<Object> pair = members_of(view_, run->first);
      const ValueLimits limits{.characters = step_.text.size(), .depth = 0};
      if (pair.size() == 2 && step_.names(show_variable(view_, {pair[0]}, limits))) return pair[1];
    }
    step_.refuse_subscript(elements.size());
  }

  SnapshotView& view_;
  const Local* local_;
  const PathStep& step_;
};

}  // namespace

Variable follow(SnapshotView& view, Variable variable, std::span<const PathStep> steps) {
  for (const PathStep& step : steps) {
    variable.object = Stepper{view, variable.local, step}.from(variable.object);
  }
  return variable;
}

}  // namespace perdure::detail::inspect
