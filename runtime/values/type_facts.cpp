#include "runtime/values/type_facts.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>
#include <unordered_set>

#include "runtime/values/digest.hpp"
#include "snapshot/program/debug/names.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {

namespace {

/// Works out `find(type)` once.
template <auto find>
const auto& remembered(const Type& type) {
  struct Known {
    std::shared_mutex mutex;
    std::unordered_map<const Type*, decltype(find(type))> answers;
  };
  // Never destroyed, since tasks may run while the process exits.
  static Known& known = *new Known;
  {
    const std::shared_lock lock{known.mutex};
    if (const auto found = known.answers.find(&type); found != known.answers.end()) {
      return found->second;
    }
  }
  const auto answer = find(type);
  const std::lock_guard lock{known.mutex};
  return known.answers.emplace(&type, answer).first->second;
}

/// Whether it has, in itself, what a container keeps its elements in.
bool has_storage(const Type& type) {
  if (type.form == Form::pointer) {
    const Type* target = type.element;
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
  const auto has = [&](const char* word) { return boost::icontains(field.name, word); };
  return (form == Form::signed_integer || form == Form::unsigned_integer) &&
         (field.name == "n" || field.name == "n_" || has("size") || has("len") || has("used") ||
          (has("count") && !has("account") && !has("discount") && !has("country")));
}

std::optional<std::uint64_t> message_offset_in(const Type& type) {
  if (type.name == "Message" && type.package == "google::protobuf") return 0;
  for (const Field& field : type.fields) {
    if (field.kind != Field::Kind::base) continue;
    if (const auto offset = message_offset_in(*field.type)) return field.offset + *offset;
  }
  return std::nullopt;
}

TypeFacts find_facts(const Type& type) {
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
  facts.is_json = type.package.starts_with("nlohmann") && type.fields.size() >= 2 &&
                  type.fields[0].name == "m_type" && type.fields[1].name == "m_value";
  facts.is_opaque = type.package == "perdure" || type.package.starts_with("perdure::detail") ||
                    type.role != Role::none || boost::icontains(stem, "iterator") ||
                    manages_storage(type);
  return facts;
}

bool reaches_hash_order(const Type* type, std::unordered_set<const Type*>& seen) {
  if (type == nullptr || !seen.insert(type).second) return false;
  const auto reaches = [&](const Type* part) { return reaches_hash_order(part, seen); };
  switch (type->form) {
    case Form::hash_table:
    case Form::pointer:
    case Form::plain_union:
    case Form::unknown:
    case Form::any:
      return true;
    case Form::tree:
      if (type->key->form == Form::shared_pointer || type->key->form == Form::unique_pointer) {
        return true;
      }
      break;
    case Form::structure:
      if (facts_of(*type).is_json) return false;
      break;
    default:
      break;
  }
  return reaches(type->element) || std::ranges::any_of(type->parameters, reaches) ||
         std::ranges::any_of(type->fields, [&](const Field& field) {
           return field.kind != Field::Kind::vtable_pointer && reaches(field.type);
         });
}

bool find_hash_order(const Type& type) {
  std::unordered_set<const Type*> seen;
  return reaches_hash_order(&type, seen);
}

}  // namespace

const TypeFacts& facts_of(const Type& type) { return remembered<find_facts>(type); }

const Type* type_of(TypeProbe probe) {
  return this_program().debug_info().type_of_pointee(static_cast<std::uintptr_t>(probe));
}

bool may_have_hash_order(const Type& type) { return remembered<find_hash_order>(type); }

}  // namespace perdure::detail
