#include "runtime/values/iterators.hpp"

#include <algorithm>
#include <vector>

#include "snapshot/program/debug/names.hpp"

namespace perdure::detail {

namespace {

void find_pointers(Value value, std::vector<Value>& pointers) {
  if (value.type->form == Form::pointer) return pointers.push_back(value);
  for (const Field& field : value.type->fields) {
    const bool is_plain = field.kind == Field::Kind::member || field.kind == Field::Kind::base;
    if (is_plain && field.bit_count == 0)
      find_pointers(value.part(*field.type, field.offset), pointers);
  }
}

/// A tree's header is the only red node that is the parent of its parent, or has none.
bool is_tree_header(Memory& memory, Address node) {
  const Address parent = word_at(memory, node + 8).value_or(0);
  const bool is_red = static_cast<std::uint32_t>(word_at(memory, node).value_or(0)) == 0;
  return is_red && (parent == 0 || word_at(memory, parent + 8) == node);
}

std::optional<std::uint64_t> storage_offset(const Type& node) {
  for (const Field& field : node.fields) {
    if (field.name == "_M_storage") return field.offset;
    if (field.kind != Field::Kind::base) continue;
    if (const auto offset = storage_offset(*field.type)) return field.offset + *offset;
  }
  return std::nullopt;
}

std::optional<Address> in_hash_node(Value pointer) {
  const Type* node = pointer.type->element;
  const auto offset = node != nullptr ? storage_offset(*node) : std::nullopt;
  return offset ? std::optional{pointer.word(0) + *offset} : std::nullopt;
}

}  // namespace

std::optional<Address> element_address(Memory& memory, Value iterator) {
  const Type* element = iterator.type->iterated;
  std::vector<Value> pointers;
  find_pointers(iterator, pointers);
  const std::string_view kind = debug::stem_of(iterator.type->name);
  // A reverse iterator lies one past its element.
  if (element == nullptr || pointers.empty() || kind == "reverse_iterator") return std::nullopt;
  const Address first = pointers.front().word(0);
  if (first == 0) return 0;

  // The nodes of the standard containers hold their elements in raw storage, after their links.
  if (kind.starts_with("_Rb_tree_")) return is_tree_header(memory, first) ? 0 : first + 32;
  if (kind.starts_with("_List_")) return first + 16;
  if (kind.starts_with("_Node_")) return in_hash_node(pointers.front());
  if (kind == "RepeatedPtrIterator") return word_at(memory, first);
  for (const Value& pointer : pointers) {
    const Type* target = pointer.type->element;
    if (target == element) return pointer.word(0);
    if (target == nullptr) continue;
    const auto field = std::ranges::find(target->fields, element, &Field::type);
    if (field != target->fields.end()) return pointer.word(0) + field->offset;
  }
  return std::nullopt;
}

}  // namespace perdure::detail
