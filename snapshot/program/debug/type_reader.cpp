#include "snapshot/program/debug/type_reader.hpp"

#include <dwarf.h>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <filesystem>

#include "schema/base/text.hpp"
#include "snapshot/program/debug/library_types.hpp"
#include "snapshot/program/debug/names.hpp"

namespace perdure::detail::debug {
namespace {

std::uint64_t size_of(const Die& type) { return type.number(DW_AT_byte_size).value_or(0); }

Form form_of(std::uint64_t encoding) {
  switch (encoding) {
    case DW_ATE_boolean:
      return Form::boolean;
    case DW_ATE_signed:
    case DW_ATE_signed_char:
      return Form::signed_integer;
    case DW_ATE_float:
      return Form::floating;
    case DW_ATE_complex_float:
      return Form::complex;
    default:
      return Form::unsigned_integer;
  }
}

/// Zero for a variable or missing bound.
std::uint64_t length_of(const Die& subrange) {
  if (const auto count = subrange.number(DW_AT_count)) return *count;
  return subrange.number(DW_AT_upper_bound).value_or(-1) + 1;
}

/// A virtual base's place is the expression `dup deref <slot> minus deref plus`.
std::uint64_t vtable_slot_of(const Die& base) {
  auto place = base.attribute(DW_AT_data_member_location);
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (!place || dwarf_getlocation(&*place, &operations, &count) != 0 || count != 6) return 0;
  const Dwarf_Op& slot = operations[2];
  return slot.atom >= DW_OP_lit0 && slot.atom <= DW_OP_lit31 ? slot.atom - DW_OP_lit0 : slot.number;
}

void place_bit_field(Field& field, const Die& member, std::uint64_t bit_count) {
  std::uint64_t position = member.number(DW_AT_data_bit_offset).value_or(8 * field.offset);
  if (const auto from_top = member.number(DW_AT_bit_offset)) {
    position +=
        8 * member.number(DW_AT_byte_size).value_or(field.type->size) - *from_top - bit_count;
  }
  field.offset = position / 8;
  field.first_bit = static_cast<std::uint8_t>(position % 8);
  field.bit_count = static_cast<std::uint8_t>(std::min<std::uint64_t>(bit_count, 64));
}

bool is_written_destructor(const Die& member) {
  return member.tag() == DW_TAG_subprogram && member.name().starts_with('~') &&
         !member.attribute(DW_AT_artificial) && member.number(DW_AT_defaulted).value_or(0) == 0;
}

void fill_enumeration(Type& type, const Die& die) {
  const Die encoded = die.type() ? die.type() : die;
  type.form = form_of(encoded.number(DW_AT_encoding).value_or(DW_ATE_signed));
  for (const Die& child : die.children()) {
    if (child.tag() != DW_TAG_enumerator) continue;
    type.enumerators.push_back(
        {std::string{child.name()}, child.number(DW_AT_const_value).value_or(0)});
  }
}

}  // namespace

bool is_empty_class(const Die& type) {
  return type.is_class() && !type.is_declaration() &&
         std::ranges::all_of(type.members(), [](const Die& member) {
           return !member.attribute(DW_AT_virtuality) && is_empty_class(member.type());
         });
}

const Type* TypeReader::read(const Die& type) {
  const Type* result = refer_to(type);
  while (!unfilled_.empty()) {
    const auto [blank, die] = unfilled_.back();
    unfilled_.pop_back();
    fill_class(*blank, die);
  }
  while (!unsettled_.empty()) settle(*unsettled_.begin()->first);
  return result;
}

const Type* TypeReader::definition_of(const Type& declared) {
  const auto name = declared_names_.find(&declared);
  return name == declared_names_.end() ? nullptr : read(dwarf_.find_class(name->second));
}

const Type* TypeReader::refer_to(const Die& type) {
  if (!type) return nullptr;
  if (const auto known = by_die_.find(type.id()); known != by_die_.end()) return known->second;
  // If damaged debug info makes a type a pointer to itself, the inner one reads as void.
  by_die_[type.id()] = nullptr;
  const Type* result = begin(type);
  return by_die_[type.id()] = result;
}

Type& TypeReader::create(Form form, std::string name, std::uint64_t size) {
  Type& type = types_.emplace_back();
  type.form = form;
  type.name = std::move(name);
  type.size = size;
  unsettled_[&type] = &type;
  return type;
}

std::pair<Type*, bool> TypeReader::intern(std::string key) {
  const auto [entry, is_new] = by_key_.try_emplace(std::move(key));
  if (is_new) entry->second = &create(Form::unknown, {}, 0);
  return {entry->second, is_new};
}

const Type* TypeReader::begin(const Die& die) {
  switch (die.tag()) {
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
      return begin_pointer(die);
    case DW_TAG_ptr_to_member_type:
      return die.type().tag() == DW_TAG_subroutine_type ? begin_pointer(die) : begin_scalar(die);
    case DW_TAG_array_type:
      return begin_array(die);
    case DW_TAG_subroutine_type:
    case DW_TAG_subprogram:
      return begin_signature(die);
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
      return begin_named(die);
    default:
      return die.name() == "auto" ? nullptr : begin_scalar(die);
  }
}

// Pointers to data members and `nullptr_t` have no encoding or size, and are plain words.
const Type* TypeReader::begin_scalar(const Die& die) {
  const std::string name = die.name().empty() ? "member pointer" : tidy_name(die.name());
  const std::uint64_t size = die.number(DW_AT_byte_size).value_or(8);
  const auto [type, is_new] = intern(concat(name, ' ', size));
  if (is_new) {
    const std::uint64_t encoding = die.number(DW_AT_encoding).value_or(DW_ATE_signed);
    type->form = form_of(encoding);
    type->name = name;
    type->size = size;
    type->is_character = name.find("char") != std::string::npos;
  }
  return type;
}

TypeReader::Spelling TypeReader::spelling_of(const Type* type) const {
  const auto known = spellings_.find(type);
  if (known != spellings_.end()) return known->second;
  return {type != nullptr ? type->qualified_name() : "void", {}};
}

void TypeReader::spell(Type& type, Spelling spelling) {
  type.name = spelling.before + spelling.after;
  if (!spelling.after.empty()) spellings_.emplace(&type, std::move(spelling));
}

const Type* TypeReader::begin_pointer(const Die& die) {
  const Type* target = refer_to(die.type());
  const bool is_member = die.tag() == DW_TAG_ptr_to_member_type;
  const bool is_pointer = is_member || die.tag() == DW_TAG_pointer_type;
  const bool is_const = die.reference(DW_AT_type).tag() == DW_TAG_const_type;
  std::string mark = is_pointer ? "*" : die.tag() == DW_TAG_reference_type ? "&" : "&&";
  if (is_member) {
    mark.insert(0,
                tidy_name(dwarf_.name_of(die.reference(DW_AT_containing_type)).qualified()) + "::");
  }
  const auto [type, is_new] = intern(concat(is_const, ' ', target, mark));
  if (!is_new) return type;
  const bool is_code = target != nullptr && target->form == Form::signature;
  type->form = is_code ? Form::function_pointer : is_pointer ? Form::pointer : Form::reference;
  type->size = is_member ? 16 : 8;
  type->element = target;

  auto [before, after] = spelling_of(target);
  if (is_const) before = before.ends_with('*') ? before + " const" : "const " + before;
  if (after.starts_with('(') || after.starts_with('[')) {
    mark.insert(0, before.ends_with("(*") ? "(" : " (");
    after.insert(0, ")");
  }
  spell(*type, {before + mark, after});
  return type;
}

const Type* TypeReader::begin_array(const Die& die) {
  const Type* element = embed(die.type());
  if (element == nullptr) return nullptr;
  const Spelling base = spelling_of(element);
  std::string bounds;
  std::vector<Die> dimensions = die.children();
  std::ranges::reverse(dimensions);
  for (const Die& dimension : dimensions) {
    const std::uint64_t length = element->size == 0 ? 0 : length_of(dimension);
    bounds.insert(0, concat('[', length, ']'));
    const auto [type, is_new] = intern(concat(element, bounds));
    if (is_new) {
      type->form = Form::array;
      spell(*type, {base.before, bounds + base.after});
      type->size = length * element->size;
      type->element = element;
      type->length = length;
    }
    element = type;
  }
  return element;
}

const Type* TypeReader::begin_signature(const Die& die) {
  Type signature;
  signature.form = Form::signature;
  signature.element = refer_to(die.type());
  std::string key = concat(signature.element, '(');
  const auto add = [&](const Die& parameter) {
    const Type* type =
        parameter.tag() == DW_TAG_formal_parameter ? refer_to(parameter.type()) : nullptr;
    // The type of a pointer to a member function does not show `this`.
    if (type == nullptr ||
        (die.tag() == DW_TAG_subroutine_type && parameter.attribute(DW_AT_artificial)))
      return;
    signature.name += (signature.parameters.empty() ? "" : ", ") + type->qualified_name();
    signature.parameters.push_back(type);
    key += concat(type, ',');
  };
  for (const Die& child : die.children()) {
    add(child);
    if (child.tag() == DW_TAG_GNU_formal_parameter_pack)
      std::ranges::for_each(child.children(), add);
    if (child.tag() == DW_TAG_unspecified_parameters) signature.is_variadic = true;
  }
  if (signature.is_variadic) signature.name += signature.parameters.empty() ? "..." : ", ...";
  const auto [type, is_new] = intern(concat(key, signature.is_variadic));
  if (!is_new) return type;
  const Spelling result = spelling_of(signature.element);
  *type = std::move(signature);
  spell(*type, {result.before, concat('(', type->name, ')', result.after)});
  return type;
}

const Type* TypeReader::begin_named(const Die& die) {
  const ScopedName name = dwarf_.name_of(die);
  const auto [type, is_new] =
      intern(name.is_global ? concat(name.qualified(), ' ', size_of(die)) : concat('@', die.id()));
  if (!is_new) return type;
  type->package = name.package;
  type->name = tidy_name(name.name);
  type->size = size_of(die);
  if (die.tag() == DW_TAG_enumeration_type) {
    fill_enumeration(*type, die);
  } else if (die.is_declaration()) {
    declared_names_[type] = name.qualified();
  } else {
    if (is_closure(die)) {
      const std::filesystem::path file = die.file(DW_AT_decl_file);
      type->name = concat("<lambda at ", file.filename().string(), ':',
                          die.number(DW_AT_decl_line).value_or(0), '>');
    }
    unfilled_.emplace_back(type, die);
  }
  return type;
}

void TypeReader::fill_class(Type& type, const Die& die) {
  type.form = die.tag() == DW_TAG_union_type ? Form::plain_union : Form::structure;
  if (fill_library_type(type, die, *this)) return;
  for (const Die& member : die.members()) {
    if (member.tag() == DW_TAG_inheritance && is_empty_class(member.type())) continue;
    if (Field field = read_member(member); field.type != nullptr) {
      type.fields.push_back(std::move(field));
    }
  }
  const bool is_iterator = boost::icontains(stem_of(die.name()), "iterator");
  for (const Die& child : die.children()) {
    if (is_written_destructor(child)) type.has_own_destructor = true;
    if (child.name() == "perdure_may_lose_members") type.may_lose_members = true;
    if (is_iterator && child.name() == "operator*" && child.type().tag() == DW_TAG_reference_type) {
      type.iterated = refer_to(child.type().type());
    }
  }
  if (!is_closure(die)) return;

  Type& captures = create(Form::structure, "captures of " + type.name, type.size);
  captures.fields = std::exchange(type.fields, {});
  for (Field& capture : captures.fields) {
    // GCC's name for the capture of `x` is `__x`.
    if (capture.name.starts_with("__")) capture.name.erase(0, 2);
  }
  type.form = Form::closure;
  type.element = &captures;
}

Field TypeReader::read_member(const Die& member) {
  Field field{std::string{member.name()}, embed(member.type()),
              member.number(DW_AT_data_member_location).value_or(0)};
  if (field.type == nullptr) return field;
  if (member.tag() == DW_TAG_inheritance) {
    const bool is_virtual = member.number(DW_AT_virtuality).value_or(0) != 0;
    field.name = field.type->name;
    field.kind = is_virtual ? Field::Kind::virtual_base : Field::Kind::base;
    if (is_virtual) field.offset = vtable_slot_of(member);
  } else if (field.name.starts_with("_vptr")) {
    const auto [pointer, is_new] = intern("vtable");
    if (is_new) {
      pointer->form = Form::pointer;
      pointer->name = "vtable*";
      pointer->size = sizeof(Address);
    }
    field = {"_vptr", pointer, field.offset, Field::Kind::vtable_pointer};
  } else if (const auto bit_count = member.number(DW_AT_bit_size)) {
    place_bit_field(field, member, *bit_count);
  }
  return field;
}

/// Derives what depends on a type's parts, now that all of them are filled in.
void TypeReader::settle(const Type& finished) {
  const auto entry = unsettled_.extract(&finished);
  if (entry.empty()) return;
  Type& type = *entry.mapped();
  if (flaw_in(type) != nullptr) {
    Type raw;
    raw.name = std::move(type.name);
    raw.package = std::move(type.package);
    raw.size = type.size;
    type = std::move(raw);
  }
  const auto traces = [&](const Type* part) {
    settle(*part);
    type.is_traced = type.is_traced || part->is_traced;
  };
  for (const Field& field : type.fields) {
    traces(field.type);
    type.is_polymorphic = type.is_polymorphic || field.kind == Field::Kind::vtable_pointer ||
                          field.kind == Field::Kind::virtual_base ||
                          (field.kind == Field::Kind::base && field.type->is_polymorphic);
  }
  switch (type.form) {
    case Form::array:
    case Form::closure:
    case Form::optional:
      traces(type.element);
      break;
    case Form::variant:
      std::ranges::for_each(type.parameters, traces);
      break;
    case Form::unknown:
      type.is_traced = type.size >= sizeof(Address);
      break;
    default:
      type.is_traced = type.is_traced || anchored_bytes(type) != 0;
  }
}

}  // namespace perdure::detail::debug
