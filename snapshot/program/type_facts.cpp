#include "snapshot/program/type_facts.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <unordered_set>

#include "schema/base/hash.hpp"
#include "snapshot/program/debug/names.hpp"

namespace perdure::detail {

namespace {

/// Whether it has, in itself, what a container keeps its elements in.
bool has_storage(const Type& type) {
  if (type.form == Form::pointer) {
    const Type* target = type.element;
    if (type.name.starts_with("const ")) return false;
    return target == nullptr || (target->size != 0 && !target->is_polymorphic &&
                                 !target->package.starts_with("perdure"));
  }
  if (type.form == Form::plain_union || type.form == Form::unknown) return type.size != 0;
  return type.form == Form::structure && std::ranges::any_of(type.fields, [](const Field& field) {
           return field.kind != Field::Kind::vtable_pointer && has_storage(*field.type);
         });
}

/// Whether its destructor frees that storage, which no member or base of it has taken on.
bool manages_storage(const Type& type) {
  if (!type.has_own_destructor) return false;
  return std::ranges::any_of(type.fields, [](const Field& field) {
    const bool is_managed = field.kind == Field::Kind::member && field.type->has_own_destructor;
    return field.kind != Field::Kind::vtable_pointer && !is_managed && has_storage(*field.type);
  });
}

bool is_length(const Field& field) {
  const Form form = field.type->form;
  return (form == Form::signed_integer || form == Form::unsigned_integer) &&
         has_word(field.name, {"n", "num", "size", "len", "length", "count", "used"});
}

std::optional<std::uint64_t> message_offset_in(const Type& type) {
  if (type.name == "Message" && type.package == "google::protobuf") return 0;
  for (const Field& field : type.fields) {
    if (field.kind != Field::Kind::base) continue;
    if (const auto offset = message_offset_in(*field.type)) return field.offset + *offset;
  }
  return std::nullopt;
}

bool is_json_value(const Type& type) {
  return type.form == Form::structure && type.package.starts_with("nlohmann") &&
         type.fields.size() >= 2 && type.fields[0].name == "m_type" &&
         type.fields[1].name == "m_value";
}

/// Those that do not depend on all that the type is made of.
TypeFacts own_facts(const Type& type) {
  TypeFacts facts;
  for (const Enumerator& enumerator : type.enumerators) {
    // Compilers differ in whether they extend the sign.
    facts.label +=
        hash_pair(hash_text(enumerator.name), static_cast<std::uint32_t>(enumerator.value));
  }
  if (type.form != Form::structure) return facts;
  const std::string_view stem = debug::stem_of(type.name);
  facts.label = hash_text(stem);
  facts.message_offset = message_offset_in(type);
  facts.has_length = std::ranges::any_of(type.fields, is_length);
  facts.is_json = is_json_value(type);
  facts.is_iterator = boost::icontains(stem, "iterator");
  facts.is_opaque = type.package == "perdure" || type.package.starts_with("perdure::detail") ||
                    type.role != Role::none || manages_storage(type);
  for (const Field& field : type.fields) {
    if (field.type->form == Form::boolean && field.bit_count == 0 &&
        boost::icontains(stem, "optional")) {
      facts.presence = &field;
    }
  }
  return facts;
}

/// Whether `holds` for the type, or for any that it is made of.
bool has_part(const Type* type, bool (*holds)(const Type&), std::unordered_set<const Type*>& seen) {
  if (type == nullptr || !seen.insert(type).second || is_json_value(*type)) return false;
  const auto has = [&](const Type* part) { return has_part(part, holds, seen); };
  return holds(*type) || has(type->element) || std::ranges::any_of(type->parameters, has) ||
         std::ranges::any_of(type->fields, [&](const Field& field) {
           return field.kind != Field::Kind::vtable_pointer && has(field.type);
         });
}

bool is_untyped_or_address(const Type& type) {
  return type.form == Form::pointer || type.form == Form::plain_union ||
         type.form == Form::unknown || type.form == Form::any;
}

bool is_smart_pointer(const Type& type) {
  return type.form >= Form::unique_pointer && type.form <= Form::weak_pointer;
}

bool has_hash_order(const Type& type) {
  return type.form == Form::hash_table || is_untyped_or_address(type) ||
         (type.form == Form::tree && is_smart_pointer(*type.key));
}

bool has_gaps(const Type& type) {
  using enum Form;
  const TypeFacts facts = own_facts(type);
  return is_untyped_or_address(type) || is_smart_pointer(type) || type.form == reference ||
         type.form == string_view || type.form == span || type.form == function_pointer ||
         type.form == function_object || facts.is_opaque || facts.message_offset ||
         std::ranges::any_of(type.fields, [&](const Field& field) {
           return field.type->form == array && may_be_partly_set(type, facts, field);
         });
}

}  // namespace

TypeFacts find_type_facts(const Type& type) {
  TypeFacts facts = own_facts(type);
  std::unordered_set<const Type*> seen;
  facts.is_wholly_readable = !has_part(&type, has_gaps, seen);
  seen.clear();
  facts.may_have_hash_order = has_part(&type, has_hash_order, seen);
  return facts;
}

bool has_word(std::string_view name, std::initializer_list<std::string_view> words) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  for (std::size_t start = 0; start < name.size();) {
    if (name[start] == '_') {
      ++start;
      continue;
    }
    std::size_t end = start + 1;
    while (end < name.size() && is_lower(name[end])) ++end;
    const std::string_view found = name.substr(start, end - start);
    const auto is_found = [&](std::string_view word) { return boost::iequals(found, word); };
    if (std::ranges::any_of(words, is_found)) return true;
    start = end;
  }
  return false;
}

bool may_be_partly_set(const Type& owner, const TypeFacts& facts, const Field& array) {
  const auto names_storage = [](std::string_view name) {
    return has_word(name, {"storage", "buf", "buffer"});
  };
  return facts.has_length || names_storage(array.name) || names_storage(debug::stem_of(owner.name));
}

}  // namespace perdure::detail
