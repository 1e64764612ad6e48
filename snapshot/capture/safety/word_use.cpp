#include "snapshot/capture/safety/word_use.hpp"

#include <algorithm>

namespace perdure::detail {
namespace {

/// Temporaries have no debug info, and so no size.
constexpr std::uint64_t largest_temporary_bytes = 128;
/// The trampoline's part of the stack. A larger last frame hides callers that cannot be unwound.
constexpr std::uint64_t largest_trampoline_bytes = 64;

/// Whether the function computes an address in `local`, at or below its word at `slot`.
bool takes_address_of(const Local& local, const SlotUse& use, Address slot) {
  return use.object_distance && slot - *use.object_distance >= local.address;
}

}  // namespace

StackWords::StackWords(Program& program, const Image& image, std::span<const Frame> frames,
                       const Typing& typing)
    : coroutine_area_(image.coroutine_area),
      symbols_(program.symbols()),
      liveness_(program.liveness()),
      frames_(frames),
      typing_(typing) {
  for (const Frame& frame : frames) {
    const Range callers{frame.memory.end, frames.back().memory.end};
    for (std::size_t n = 0; n < saved_register_count; ++n) {
      const Address value = frame.registers.saved[n];
      if (callers.contains(value) && liveness_.is_live(frame.registers, n)) {
        lent_.insert(value);
      }
    }
  }
}

const Local* StackWords::local_at(std::size_t index, Address address) const {
  for (const Activation& activation : typing_.description.frames[index]) {
    for (const Local& local : activation.locals) {
      if (local.place == Local::Place::memory && local.type != nullptr &&
          local.memory().contains(address)) {
        return &local;
      }
    }
  }
  return nullptr;
}

const Type* StackWords::type_given_by_callee(std::size_t index, Address object) const {
  if (index == 0) return nullptr;
  for (const Activation& activation : typing_.description.frames[index - 1]) {
    for (const Local& local : activation.locals) {
      const Form form = local.type->form;
      if (local.is_parameter && local.place == Local::Place::memory &&
          (form == Form::pointer || form == Form::reference) &&
          load_word(local.address) == object) {
        return local.type->element;
      }
    }
  }
  return nullptr;
}

WordUse StackWords::use_in_local(const Frame& frame, const Local& local, Address slot) const {
  const std::uint64_t offset = slot - local.address;
  if (local.may_be_uninitialized || !may_hide_pointer(*local.type, offset) ||
      is_dead(liveness_, frame, local, slot)) {
    return WordUse::leftover;
  }
  const SlotUse use = liveness_.slot_use(frame, slot).value_or(SlotUse{});
  const bool is_set = use.is_always_set || (use.is_written && use.is_read_later);
  const bool is_likely =
      has_plain_word(*local.type, offset, !coroutine_area_.contains(load_word(slot))) &&
      (is_set || use.is_read_as_it_is);
  return is_likely ? WordUse::likely : WordUse::possible;
}

// Only debug info can tell that an object is no variable.
bool StackWords::is_used_later(std::size_t index, Address object, Address slot) const {
  const Activations& activations = typing_.description.frames[index];
  const bool is_temporary = !activations.empty() && activations.back().signature != nullptr &&
                            local_at(index, object) == nullptr;
  return is_temporary ? liveness_.is_temporary_used_later(frames_[index], object, slot)
                      : liveness_.is_object_used_later(frames_[index], object, slot);
}

// A temporary was made before the call, and is used by it or after it.
bool StackWords::is_in_temporary(std::size_t index, Address slot, const SlotUse& use) const {
  if (!use.object_distance || *use.object_distance >= largest_temporary_bytes) return false;
  const Address object = slot - *use.object_distance;
  if (local_at(index, object) != nullptr) return false;
  // Then the typed walk has been through it.
  const Type* type = type_given_by_callee(index, object);
  if (type != nullptr && slot - object < type->size) return may_hide_pointer(*type, slot - object);
  if (use.is_written && lent_.contains(object)) return true;
  return (use.is_written || use.object_is_used_earlier) && is_used_later(index, object, slot);
}

// Whether the word is a spilled address of a static's guard, which serves for nothing else.
bool StackWords::is_spilled_guard(const Frame& frame, const SlotUse& use, Address slot) const {
  const Symbol* symbol = use.object_distance ? nullptr : symbols_.at(load_word(slot));
  return symbol != nullptr && symbol->name.starts_with("_ZGV") &&
         liveness_.is_only_used_as_guard(frame, slot);
}

WordUse StackWords::use_of(std::size_t index, Address slot) const {
  const Frame& frame = frames_[index];
  if (const Local* local = local_at(index, slot)) return use_in_local(frame, *local, slot);
  // The switch keeps the innermost frame's registers there, and they are judged as registers.
  if (slot < frame.registers.sp) return WordUse::leftover;
  // Arguments that are passed in memory lie in the caller's frame.
  if (index > 0) {
    const Frame& callee = frames_[index - 1];
    if (const Local* local = local_at(index - 1, slot)) {
      return use_in_local(callee, *local, slot);
    }
    if (liveness_.slot_use(callee, slot).value_or(SlotUse{}).is_read_later)
      return WordUse::possible;
  }

  if (frame.cfa == 0) {
    return frame.memory.size() > largest_trampoline_bytes ? WordUse::possible : WordUse::leftover;
  }
  const auto use = liveness_.slot_use(frame, slot);
  if (!use) return WordUse::possible;
  if (is_spilled_guard(frame, *use, slot)) return WordUse::leftover;
  if (use->is_read_as_it_is && use->is_written) return WordUse::certain;
  // What the function may not have stored itself may be padding, or what an earlier call left.
  const WordUse if_used =
      use->is_always_set && typing_.has_debug_info ? WordUse::likely : WordUse::possible;
  if (use->is_read_later && is_used_later(index, slot - use->object_distance.value_or(0), slot)) {
    return if_used;
  }
  const bool is_reachable = typing_.has_debug_info ? is_in_temporary(index, slot, *use)
                                                   : use->object_distance.has_value();
  return is_reachable ? if_used : WordUse::leftover;
}

WordUse use_if_initialized(Liveness& liveness, const Frame& frame, const Local& local,
                           Address slot) {
  const SlotUse use = liveness.slot_use(frame, slot).value_or(SlotUse{});
  const bool is_passed_on =
      takes_address_of(local, use, slot) &&
      liveness.is_object_used_later(frame, slot - use.object_distance.value_or(0), slot);
  if ((use.is_read_as_it_is && use.is_written) || (is_passed_on && use.is_written_earlier)) {
    return WordUse::certain;
  }
  const bool may_be_set = use.is_written || use.object_is_used_earlier;
  return use.is_read_later || (is_passed_on && may_be_set) ? WordUse::possible : WordUse::leftover;
}

bool is_dead(Liveness& liveness, const Frame& frame, const Local& local, Address slot) {
  const auto use = liveness.slot_use(frame, slot);
  // Without a write by name, the function may reach its slots in a way that is not understood.
  if (!use || !use->is_written || use->is_read_later) return false;
  return !takes_address_of(local, *use, slot);
}

bool is_dead_unless_lent(Liveness& liveness, const Frame& frame, const Local& local, Address slot) {
  const SlotUse use = liveness.slot_use(frame, slot).value_or(SlotUse{});
  if (!takes_address_of(local, use, slot)) return false;
  if (is_one_word(local)) return !liveness.is_object_used_later(frame, slot, slot);
  return !use.is_read_later && !liveness.is_variable_used_later(frame, local.memory(), slot);
}

bool may_hide_pointer(const Type& type, std::uint64_t offset) {
  if (type.size == 0) return true;
  offset %= type.size;
  const auto inside = [&](const Type* part, std::uint64_t part_offset) {
    return part != nullptr && offset - part_offset < part->size &&
           may_hide_pointer(*part, offset - part_offset);
  };
  switch (type.form) {
    case Form::signed_integer:
    case Form::unsigned_integer:
      return type.size >= sizeof(Address);
    case Form::array:
    case Form::closure:
      return type.element != nullptr && may_hide_pointer(*type.element, offset);
    case Form::optional:
    case Form::control_block:
      return inside(type.element, type.payload);
    case Form::variant:
      return std::ranges::any_of(type.parameters,
                                 [&](const Type* choice) { return inside(choice, type.payload); });
    default:
      return std::ranges::any_of(type.fields, [&](const Field& field) {
        return field.kind != Field::Kind::virtual_base && inside(field.type, field.offset);
      });
  }
}

bool has_plain_word(const Type& type, std::uint64_t offset, bool may_be_signed) {
  if (type.size == 0) return false;
  offset %= type.size;
  const auto inside = [&](const Type* part, std::uint64_t part_offset) {
    return part != nullptr && offset - part_offset < part->size &&
           has_plain_word(*part, offset - part_offset, may_be_signed);
  };
  if (type.form == Form::unsigned_integer || (type.form == Form::signed_integer && may_be_signed)) {
    return type.size == sizeof(Address);
  }
  if (type.form == Form::closure) return inside(type.element, 0);
  if (type.form == Form::control_block) return inside(type.element, type.payload);
  return type.form == Form::structure && std::ranges::any_of(type.fields, [&](const Field& field) {
           return field.kind != Field::Kind::virtual_base && inside(field.type, field.offset);
         });
}

}  // namespace perdure::detail
