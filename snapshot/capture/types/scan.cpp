#include <algorithm>

#include "snapshot/arch/memory.hpp"
#include "snapshot/capture/types/walk.hpp"

namespace perdure::detail {

using Opaque = HazardObserver::Opaque;
using Pointer = HazardObserver::Pointer;
using Resource = HazardObserver::Resource;

void TypedWalk::scan(const Value& value, const Step& from) {
  const Type& type = *value.type;
  if (!type.is_traced) return;
  if (type.form == Form::plain_union) return report_opaque(value, Opaque::plain_union, from);
  if (type.role != Role::none) scan_role(value, from);
  if (!type.fields.empty()) scan_fields(value, from);
  switch (type.form) {
    case Form::structure:
    case Form::yield:
      return;
    case Form::unknown:
      return report_opaque(value, Opaque::erased, from);
    case Form::array:
      return scan_array(value.part(*type.element, 0), type.length, from);
    case Form::closure:
      return scan(value.part(*type.element, 0), from);
    case Form::optional:
    case Form::variant:
    case Form::control_block:
      if (const auto held = read_held(memory_, value).value) scan(*held, from);
      return;
    case Form::any:
    case Form::function_object:
      return scan_erased(value, from);
    case Form::function_pointer:
      return scan_code_pointer(value, value.anchored(0), from);
    case Form::pointer:
    case Form::reference:
    case Form::unique_pointer:
    case Form::unique_array:
    case Form::shared_pointer:
    case Form::weak_pointer:
      return scan_pointer(value, from);
    case Form::string_view:
    case Form::span:
      return scan_view(value, from);
    default:
      return scan_container(value, from);
  }
}

void TypedWalk::scan_run(const Value& first, std::uint64_t count, const Step& from) {
  const Type& type = *first.type;
  if (!type.is_traced) return;
  for (std::uint64_t i = 0; i < count; ++i) scan(first.part(type, i * type.size), from);
}

/// Scans a built-in array, whose type does not tell how much of it is in use.
void TypedWalk::scan_array(Value first, std::uint64_t count, const Step& from) {
  constexpr std::uint64_t shortest_buffer = 8;
  const Type& type = *first.type;
  if (type.form != Form::pointer || count < shortest_buffer) return scan_run(first, count, from);
  for (std::uint64_t i = 0; i < count; ++i) {
    scan_pointer(first.part(type, i * type.size), from, Pointer::element);
  }
}

/// Scans a part of a computed local whose other parts may be optimized out.
void TypedWalk::scan_partly_known(Value value, const Step& from) {
  const Type& type = *value.type;
  const Range bytes{value.address - from.address, value.address - from.address + type.size};
  const std::vector<Range>& missing = variables_[from.variable].local->missing;
  const auto overlaps = [&](Range gap) { return gap.begin < bytes.end && bytes.begin < gap.end; };
  const auto gap = std::ranges::find_if(missing, overlaps);
  if (gap == missing.end()) return scan(value, from);
  if (!type.is_traced || gap->contains(bytes)) return;
  switch (type.form) {
    case Form::closure:
      return scan_partly_known(value.part(*type.element, 0), from);
    case Form::array:
      for (std::uint64_t i = 0; i < type.length; ++i) {
        scan_partly_known(value.part(*type.element, i * type.element->size), from);
      }
      return;
    case Form::structure:
      if (type.role != Role::none) scan_role(value, from);
      for (const Field& field : type.fields) {
        const auto part = field.type->is_traced ? read_field(memory_, value, field) : std::nullopt;
        if (part) scan_partly_known(*part, from);
      }
      return;
    case Form::optional:
    case Form::variant: {
      const auto hides_tag = [&](Range each) { return each.contains(bytes.begin + type.anchor); };
      if (std::ranges::any_of(missing, hides_tag))
        return report_opaque(value, Opaque::erased, from);
      if (const auto held = read_held(memory_, value).value) scan_partly_known(*held, from);
      return;
    }
    case Form::shared_pointer:
    case Form::weak_pointer:
      // The control block knows whether the object is alive, and what it is.
      if (value.anchored(1) != 0) return scan_pointer(value, from);
      if (type.form == Form::weak_pointer) return;
      [[fallthrough]];
    case Form::string_view:
    case Form::span:
    case Form::vector: {
      // Without the length no element is known to be alive, but their type is known.
      const std::uint64_t word = type.form == Form::string_view ? 8 : 0;
      const Address target = value.word(type.anchor + word);
      if (target == 0 || is_outside(target, Pointer::data, value.address, from)) return;
      return claims_.add_unscanned(target, type.element, step_to(value, from));
    }
    default:
      return report_opaque(value, Opaque::erased, from);
  }
}

void TypedWalk::scan_fields(const Value& object, const Step& from) {
  for (const Field& field : object.type->fields) {
    if (!field.type->is_traced) continue;
    const auto part = field.kind == Field::Kind::member ? object.part(*field.type, field.offset)
                                                        : read_field(memory_, object, field);
    if (!part) continue;
    if (field.kind == Field::Kind::vtable_pointer) {
      is_outside(part->word(0), Pointer::code, part->address, from);
    } else {
      scan(*part, from);
    }
  }
}

void TypedWalk::scan_role(Value object, const Step& from) {
  const Type& type = *object.type;
  if (type.role == Role::file || type.role == Role::string_stream || object.anchored(0) == 0)
    return;
  if (type.role == Role::movable_lock && object.bytes[type.anchor + 8] != std::byte{1}) return;
  report_resource(object.anchored(0), type.role == Role::thread ? Resource::thread : Resource::lock,
                  object.address, from);
}

void TypedWalk::scan_erased(Value holder, const Step& from) {
  const Held held = read_held(memory_, holder);
  if (held.is_empty) return;
  scan_code_pointer(holder, held.manager, from);
  if (holder.type->form == Form::function_object) {
    const Address invoker = holder.anchored(3);
    is_outside(invoker, Pointer::code, holder.address, from);
  }
  if (held.allocation != 0) {
    if (!is_outside(held.allocation, Pointer::storage, holder.address, from))
      enqueue(owner, holder, from);
  } else if (held.value) {
    scan(*held.value, from);
  } else {
    report_opaque(holder, Opaque::erased, from);
  }
}

void TypedWalk::scan_code_pointer(Value pointer, Address target, const Step& from) {
  // A pointer to a virtual member function holds a small offset.
  if (target < page_bytes) return;
  memory_.code_at(target);
  is_outside(target, Pointer::code, pointer.address, from);
}

void TypedWalk::scan_pointer(Value pointer, const Step& from, Pointer plain_kind) {
  const Form form = pointer.type->form;
  const Type* element = pointer.type->element;
  if (form == Form::shared_pointer || form == Form::weak_pointer) {
    const Address control = pointer.anchored(1);
    if (is_outside(control, Pointer::storage, pointer.address, from)) return;
    if (control != 0) return enqueue(owner, pointer, from);
    if (form == Form::weak_pointer) return;
  }
  const Address target = pointer.anchored(0);
  if (target == 0) return;
  if (element != nullptr && element->role == Role::file) {
    return report_resource(target, Resource::file, pointer.address, from);
  }
  const bool owns = form == Form::unique_pointer || form == Form::unique_array;
  if (is_outside(target, owns ? Pointer::storage : plain_kind, pointer.address, from)) {
    if (element != nullptr && element->is_character && element->size == 1)
      memory_.note_literal(target);
    return;
  }
  if (owns) return enqueue(owner, pointer, from);
  const auto id = memory_.block_at(target);
  if (id && claims_.is_settled(*id, element)) return;
  if (!id && is_in_variable(target, form)) return observer_.variable_lent(target);
  // The library's iterators point to nodes, whose container knows them better.
  const bool is_interior =
      id && (memory_.image().blocks[*id].address != target || element == nullptr ||
             element->name.starts_with('_') ||
             (!element->is_polymorphic && memory_.image().blocks[*id].size != element->size));
  enqueue(is_interior ? interior : whole_object, pointer, from);
}

void TypedWalk::scan_view(Value view, const Step& from) {
  const auto extent = read_extent(view);
  if (!extent || extent->count == 0) return;
  if (is_outside(extent->address, Pointer::data, view.address, from)) {
    // Reading a constant notes it for the file.
    memory_.find(extent->address, extent->count * view.type->element->size);
  } else if (is_in_variable(extent->address, view.type->form)) {
    observer_.variable_lent(extent->address);
  } else {
    const auto id = memory_.block_at(extent->address);
    if (!id || !claims_.is_settled(*id, view.type->element)) enqueue(interior, view, from);
  }
}

void TypedWalk::scan_container(const Value& container, const Step& from) {
  // Elements without pointers lead no further, so these need no place in a queue.
  if (container.type->element->is_traced) return enqueue(owner, container, from);
  follow(step_to(container, from));
}

}  // namespace perdure::detail
