#include "snapshot/capture/types/walk.hpp"
#include "snapshot/model/values/elements.hpp"

namespace perdure::detail {

using Pointer = HazardObserver::Pointer;

void TypedWalk::follow(const Step& step) {
  const Value value = step.value();
  switch (step.type->form) {
    case Form::string:
    case Form::string_view:
    case Form::vector:
    case Form::span:
    case Form::bit_vector:
      return follow_buffer(step);
    case Form::deque:
    case Form::hash_table:
      // Both start with the address and length of an array of pointers.
      own_array(value.anchored(0), address_type(), value.anchored(1), step);
      return follow_pieces(step);
    case Form::list:
    case Form::forward_list:
    case Form::tree:
      return follow_pieces(step);
    case Form::any:
    case Form::function_object: {
      const Held held = read_held(memory_, value);
      return follow_object(held.value, held.allocation, true, step);
    }
    case Form::shared_pointer:
    case Form::weak_pointer: {
      const Address control = value.anchored(1);
      follow_object(polymorphic_at(memory_, control), control, true, step);
      if (step.type->form == Form::weak_pointer || value.anchored(0) == 0 ||
          is_outside(value.anchored(0), Pointer::data, step.address, *step.parent)) {
        return;
      }
      return follow_pointer(step);
    }
    default:
      return follow_pointer(step);
  }
}

void TypedWalk::follow_pointer(const Step& step) {
  const Form form = step.type->form;
  const Address target = step.value().anchored(0);
  const Type* element = step.type->element;
  if (element != nullptr && element->size == 0 && memory_.block_at(target)) {
    element = memory_.debug_info().definition_of(*element);
  }
  if (element == nullptr || element->size == 0) return claims_.add_unscanned(target, nullptr, step);
  if (form != Form::reference && follow_new_array(step, *element)) return;

  auto object = element->is_polymorphic ? polymorphic_at(memory_, target) : std::nullopt;
  if (!object) object = value_at(memory_, *element, target);
  follow_object(object, target, form == Form::unique_pointer, step);
}

/// Returns whether the pointer is known to lead to all of an array from `new[]`.
bool TypedWalk::follow_new_array(const Step& step, const Type& element) {
  const Address target = step.value().anchored(0);
  const auto id = memory_.block_at(target);
  if (!id) return false;
  const Block& block = memory_.image().blocks[*id];
  const std::uint64_t offset = target - block.address;
  if ((block.size - offset) % element.size != 0) return false;
  const std::uint64_t length = (block.size - offset) / element.size;
  const bool is_owner = step.type->form == Form::unique_array;

  BlockClaims::Claim claim{block.address, &element, length, true, is_owner};
  if (offset != 0) {
    // The length is stored before elements that have a destructor, padded to their alignment.
    if (offset < 8 || element.size % (offset == 8 ? 1 : offset) != 0 || length == 0 ||
        load_word(target - 8) != length || claims_.is_settled(*id, &element)) {
      return false;
    }
    claim = {block.address, &made_.counted_array(element, length, offset), 1, false, is_owner};
  } else if (!is_owner) {
    return false;
  }
  if (claims_.add(claim, step)) scan_array({&element, target, pointer_to(target)}, length, step);
  return true;
}

void TypedWalk::follow_object(std::optional<Value> object, Address address, bool is_owner,
                              const Step& step) {
  if (!object) return claims_.add_unscanned(address, nullptr, step);
  if (claims_.add({object->address, object->type, 1, false, is_owner}, step)) scan(*object, step);
}

void TypedWalk::follow_buffer(const Step& step) {
  const Type& type = *step.type;
  const auto extent = read_extent(step.value());
  if (!extent || extent->address - step.address < type.size) return;
  if (type.form == Form::bit_vector) {
    own_array(extent->address, word_type(), extent->capacity / 64, step);
    return;
  }
  const bool is_view = type.form == Form::string_view || type.form == Form::span;
  if (!is_view && !own_array(extent->address, *type.element, extent->capacity, step)) return;
  if (const std::uint64_t size = type.element->size;
      !is_view && size >= sizeof(Address) && extent->count < extent->capacity) {
    observer_.spare_capacity(
        {extent->address + extent->count * size, extent->address + extent->capacity * size});
  }
  if (!is_view && !type.element->is_traced) return;
  const auto run = Elements{memory_, step.value()}.next();
  if (run && (!is_view || claims_.add({extent->address, type.element, run->count, true}, step))) {
    scan_run(run->first, run->count, step);
  }
}

/// Follows a container whose elements lie in many allocations.
void TypedWalk::follow_pieces(const Step& step) {
  const Type& type = *step.type;
  Elements elements{memory_, step.value()};
  while (const auto run = elements.next()) {
    const bool is_new = type.form == Form::deque
                            ? own_array(run->storage, *type.element, deque_chunk_length(type), step)
                            : claims_.add({run->storage, type.node, 1, false, true}, step);
    // Another name for the same container has been here already.
    if (!is_new) return;
    scan_run(run->first, run->count, step);
  }
  is_outside(elements.unreadable(), Pointer::storage, step.address, *step.parent);
}

/// Returns whether the array is in the coroutine's memory and is still to be scanned.
bool TypedWalk::own_array(Address address, const Type& element, std::uint64_t capacity,
                          const Step& step) {
  if (capacity == 0) return false;
  const auto id = memory_.block_at(address);
  if (!id && is_outside(address, Pointer::storage, step.address, *step.parent)) return false;
  return claims_.add({address, &element, capacity, true, true}, id, step);
}

}  // namespace perdure::detail
