#include "snapshot/model/values/type.hpp"

#include <algorithm>
#include <bit>

namespace perdure::detail {
namespace {

/// No object is larger than the address space, which keeps sums of sizes from overflowing.
constexpr std::uint64_t max_size = std::uint64_t{1} << 47;

bool fits(std::uint64_t offset, std::uint64_t size, std::uint64_t within) {
  return offset <= within && size <= within - offset;
}

bool is_integer(const Type& type) {
  return type.form == Form::boolean || type.form == Form::signed_integer ||
         type.form == Form::unsigned_integer;
}

bool is_sized(const Type* type) { return type != nullptr && type->size != 0; }

bool is_sound(const Field& field, const Type& owner) {
  if (field.type == nullptr) return false;
  if (field.bit_count != 0) {
    return is_integer(*field.type) && field.first_bit < 8 && field.bit_count <= 64 &&
           fits(field.offset, (field.first_bit + field.bit_count + 7U) / 8, owner.size);
  }
  if (field.kind == Field::Kind::virtual_base) return owner.size >= 8;
  // A base's size counts its virtual bases, which may lie elsewhere.
  const bool is_base = field.kind == Field::Kind::base;
  return fits(field.offset, is_base ? 0 : field.type->size, owner.size);
}

bool has_sound_content(const Type& type) {
  const auto holds = [&](const Type* held) {
    return held != nullptr && fits(type.payload, held->size, type.size);
  };
  switch (type.form) {
    case Form::boolean:
    case Form::signed_integer:
    case Form::unsigned_integer:
    case Form::floating:
      return std::has_single_bit(type.size) && type.size <= 16;
    case Form::complex:
      return type.size == 8 || type.size == 16 || type.size == 32;
    case Form::array:
      if (!is_sized(type.element)) return type.element != nullptr && type.length == 0;
      return type.length <= type.size / type.element->size;
    case Form::closure:
    case Form::control_block:
    case Form::optional:
      return holds(type.element);
    case Form::variant:
      return std::ranges::all_of(type.parameters, holds);
    case Form::string:
    case Form::string_view:
    case Form::vector:
    case Form::span:
    case Form::bit_vector:
    case Form::deque:
      return is_sized(type.element);
    case Form::list:
    case Form::forward_list:
    case Form::tree:
    case Form::hash_table: {
      const std::uint64_t links = type.form == Form::tree ? 32 : type.form == Form::list ? 16 : 8;
      return is_sized(type.element) && type.node != nullptr && type.payload >= links &&
             fits(type.payload, type.element->size, type.node->size);
    }
    default:
      return type.role != Role::string_stream || is_sized(type.element);
  }
}

std::uint64_t anchored_bytes(Role role) {
  switch (role) {
    case Role::string_stream:
      return 48;
    case Role::movable_lock:
      return 9;
    case Role::lock_guard:
    case Role::thread:
      return 8;
    default:
      return 0;
  }
}

}  // namespace

std::uint64_t anchored_bytes(const Type& type) {
  switch (type.form) {
    case Form::optional:
    case Form::variant:
      return 1;
    case Form::pointer:
    case Form::reference:
    case Form::function_pointer:
    case Form::forward_list:
    case Form::unique_pointer:
    case Form::unique_array:
    case Form::control_block:
      return 8;
    case Form::span:
      return type.size == 8 ? 8 : 16;
    case Form::string_view:
    case Form::shared_pointer:
    case Form::weak_pointer:
    case Form::any:
      return 16;
    case Form::vector:
    case Form::list:
      return 24;
    case Form::string:
    case Form::function_object:
      return 32;
    case Form::bit_vector:
    case Form::tree:
      return 40;
    case Form::hash_table:
      return 56;
    case Form::deque:
      return 80;
    default:
      return anchored_bytes(type.role);
  }
}

const char* flaw_in(const Type& type) {
  if (type.size > max_size) return "is larger than the address space";
  if (type.role != Role::none && type.form != Form::structure) return "has a role of a structure";
  if (!fits(type.anchor, anchored_bytes(type), type.size) ||
      (type.is_polymorphic && type.size < 8)) {
    return "is too small for its form";
  }
  if (std::ranges::count(type.parameters, nullptr) != 0) return "has a parameter without a type";
  if (!has_sound_content(type)) return "has a size or an element that does not suit its form";
  if (!std::ranges::all_of(type.fields, [&](const Field& f) { return is_sound(f, type); })) {
    return "has a field that does not fit in it";
  }
  return nullptr;
}

}  // namespace perdure::detail
