#include "runtime/values/digest_object.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/coroutine/fiber.hpp"
#include "runtime/values/allowance.hpp"
#include "runtime/values/digest_message.hpp"
#include "runtime/values/iterators.hpp"
#include "schema/base/bytes.hpp"
#include "schema/base/hash.hpp"
#include "schema/base/unaligned.hpp"
#include "snapshot/model/values/elements.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {

namespace {

/// What a value owns can be read wherever it is. What it refers to may be the process's, or gone.
class ValueMemory final : public Memory {
 public:
  ValueMemory(Program& program, const Fiber* task, const Allowance& allowance)
      : program_(program), task_(task), allowance_(allowance) {}

  const std::byte* find(Address address, std::uint64_t size) override {
    const bool is_unsure = task_ != nullptr && allowance_.is_borrowed;
    if (is_unsure && readable_from(address, size).size() < size) return nullptr;
    return pointer_to(address);
  }
  const Type* class_of(Address vtable) override { return program_.debug_info().class_of(vtable); }
  const Code* code_at(Address address) override { return program_.debug_info().code_at(address); }

  bool is_in_task(Address address) {
    if (task_ == nullptr || !coroutine_area().contains(address)) return false;
    if (!region_.contains(address)) region_ = task_->region_at(address);
    return region_.contains(address);
  }

  /// Up to `most` bytes of the task or of a constant.
  std::string_view readable_from(Address address, std::uint64_t most) {
    if (!is_in_task(address)) return program_.executable().constants_from(address, most);
    const Range wanted{address, address + std::min(most, region_.end - address)};
    return {pointer_to<char>(address), unpoisoned_part(wanted).size()};
  }

 private:
  Program& program_;
  const Fiber* task_;
  const Allowance& allowance_;
  Range region_;
};

bool is_byte(const Type& type) {
  return type.size == 1 && (type.is_character || (type.name == "byte" && type.package == "std"));
}

bool is_plain_char(const Type* type) { return type != nullptr && type->name == "char"; }

/// Whether a pointer or an iterator may be the end of a range that another member begins.
bool may_end_a_range(const Type& owner, const Field& field) {
  const auto referred = [](const Type* type) {
    return type->form == Form::reference ? type->element : type;
  };
  const Type* type = referred(field.type);
  if (type == nullptr || (type->form != Form::pointer && type->iterated == nullptr)) return false;
  if (has_word(field.name, {"end", "last", "limit", "stop", "finish", "e"})) return true;
  // Two pointers to objects or to text usually lead to two values.
  const Type* target = type->form == Form::pointer ? type->element : nullptr;
  const bool is_to_object =
      target != nullptr &&
      (target->form == Form::structure || target->form == Form::string || is_plain_char(target));
  return !is_to_object && std::ranges::any_of(owner.fields, [&](const Field& other) {
    return &other != &field && referred(other.type) == type;
  });
}

/// Whether a member may hold, or lead to, bytes that were never set.
bool may_be_unset(const Type& owner, const Field& field, const TypeFacts& facts) {
  const Type& type = *field.type;
  if (type.form == Form::array) return may_be_partly_set(owner, facts, field);
  const bool is_to_bytes =
      type.form == Form::pointer && type.element != nullptr && is_byte(*type.element);
  return (is_to_bytes && facts.has_length) || may_end_a_range(owner, field);
}

class ObjectDigester {
 public:
  ObjectDigester(Program& program, DigestWriter& out, const Fiber& task)
      : program_(program), out_(out), memory_(program, &task, allowance_) {}
  ObjectDigester(Program& program, DigestWriter& out, SmartPointers pointers)
      : program_(program),
        out_(out),
        memory_(program, nullptr, allowance_),
        owned_only_(pointers) {}

  void add(Value value) {
    if (allowance_.depth == Allowance::max_depth) return out_.unread();
    ++allowance_.depth;
    allowance_.spend();
    add_by_form(value);
    --allowance_.depth;
  }

  std::vector<NamedDigest> members_of(Value object) {
    if (object.type->form == Form::function_object) {
      object = read_held(memory_, object).value.value_or(object);
    }
    if (object.type->form == Form::closure) object = object.part(*object.type->element, 0);
    std::vector<NamedDigest> members;
    if (object.type->form != Form::structure) return members;
    const TypeFacts& facts = program_.facts_of(*object.type);
    if (facts.is_opaque || (owned_only_ && object.type->may_lose_members)) return members;
    members.reserve(object.type->fields.size());
    for (const Field& field : object.type->fields) {
      if (field.kind == Field::Kind::vtable_pointer) continue;
      allowance_ = {};
      out_.note_type(hash_pair(hash_text(field.type->package), hash_text(field.type->name)));
      add_field(object, field, facts);
      members.push_back({field.name, out_.finish()});
    }
    return members;
  }

 private:
  void add_by_form(Value value) {
    const Type& type = *value.type;
    switch (type.form) {
      case Form::boolean:
      case Form::signed_integer:
      case Form::unsigned_integer:
        if (type.size > sizeof(std::uint64_t)) return out_.text(text_of({value.bytes, type.size}));
        return add_integer(type, read_integer(value));
      case Form::floating:
        return add_real(value.bytes, type.size, type);
      case Form::complex:
        out_.open(Group::sequence, 2);
        add_real(value.bytes, type.size / 2, type);
        add_real(value.bytes + type.size / 2, type.size / 2, type);
        return out_.close();
      case Form::closure:
        return add_record(value.part(*type.element, 0));
      case Form::structure:
        return add_class(value);
      case Form::unique_pointer:
      case Form::shared_pointer:
        if (owned_only_ == SmartPointers::are_null_or_not)
          return out_.boolean(value.anchored(0) != 0);
        return borrowing([&] { add_target(value); });
      case Form::pointer:
      case Form::reference:
      case Form::weak_pointer:
        return owned_only_ ? out_.unread() : borrowing([&] { add_target(value); });
      case Form::string_view:
      case Form::span:
        return owned_only_ ? out_.unread() : borrowing([&] { add_elements(value); });
      case Form::array:
      case Form::string:
      case Form::vector:
      case Form::deque:
      case Form::list:
      case Form::forward_list:
      case Form::tree:
      case Form::hash_table:
        return add_elements(value);
      case Form::bit_vector:
        return add_bits(value);
      case Form::optional:
      case Form::variant:
      case Form::any:
      case Form::function_object:
        return add_held(value);
      default:
        return out_.unread();
    }
  }

  template <class Read>
  void borrowing(Read read) {
    if (allowance_.left <= 0) return out_.unread();
    const bool was_borrowed = std::exchange(allowance_.is_borrowed, true);
    read();
    allowance_.is_borrowed = was_borrowed;
  }

  void add_integer(const Type& type, std::uint64_t bits) {
    if (type.form == Form::boolean) return out_.boolean(bits != 0);
    if (memory_.is_in_task(bits)) return out_.unread();
    if (type.enumerators.empty()) return out_.integer(bits, type.form == Form::signed_integer);
    digest_enumerator(program_, out_, bits, &type);
  }

  void add_real(const std::byte* bytes, std::uint64_t size, const Type& type) {
    if (size == sizeof(float)) return out_.real(load_unaligned<float>(bytes), size);
    if (size == sizeof(double)) return out_.real(load_unaligned<double>(bytes), size);
    if (!type.name.ends_with("long double")) return out_.unread();
    out_.real(static_cast<double>(load_unaligned<long double>(bytes)), size);
  }

  void add_class(Value object) {
    const TypeFacts& facts = program_.facts_of(*object.type);
    if (facts.is_json) return add_json(object);
    if (facts.is_iterator)
      return owned_only_ ? out_.unread() : borrowing([&] { add_iterated(object); });
    out_.label(facts.label);
    if (facts.message_offset && !may_dangle_) {
      const auto* message =
          pointer_to<const google::protobuf::Message>(object.address + *facts.message_offset);
      const auto read = [&] { digest_message(out_, *message, allowance_); };
      return owned_only_ ? borrowing(read) : read();
    }
    if (facts.message_offset || facts.is_opaque || (owned_only_ && object.type->may_lose_members)) {
      return out_.unread();
    }
    add_record(object);
  }

  void add_iterated(Value iterator) {
    const std::optional<Address> address = element_address(memory_, iterator);
    if (address == 0U) return out_.nothing();
    const Type* type = iterator.type->iterated;
    if (address && type->size == 0) type = program_.debug_info().definition_of(*type);
    if (!address || type == nullptr) return out_.unread();
    const auto element = program_.facts_of(*type).message_offset
                             ? polymorphic_at(memory_, *address)
                             : value_at(memory_, *type, *address);
    // Only a captured iterator, or a captured reference to one, is sure to be in use.
    add_possibly_gone(element, allowance_.depth > 2);
  }

  void add_possibly_gone(std::optional<Value> value, bool may_dangle) {
    if (!value) return out_.unread();
    const bool before = std::exchange(may_dangle_, may_dangle_ || may_dangle);
    add(*value);
    may_dangle_ = before;
  }

  void add_record(Value object) {
    const TypeFacts& facts = program_.facts_of(*object.type);
    const bool is_absent =
        facts.presence != nullptr && object.bytes[facts.presence->offset] == std::byte{};
    out_.open(Group::record, 0);
    for (const Field& field : object.type->fields) {
      if (field.kind == Field::Kind::vtable_pointer || (is_absent && &field != facts.presence))
        continue;
      // A base has the label of its class.
      if (field.kind == Field::Kind::member) out_.label(field.name);
      add_field(object, field, facts);
    }
    out_.close();
  }

  void add_field(Value object, const Field& field, const TypeFacts& facts) {
    if (field.bit_count != 0) return add_integer(*field.type, read_bit_field(object, field));
    const auto member = read_field(memory_, object, field);
    if (!member || may_be_unset(*object.type, field, facts)) return out_.unread();
    add(*member);
  }

  /// The tag's enumerators have the names of the union's members.
  void add_json(Value json) {
    const Field& tag = json.type->fields[0];
    const Field& content = json.type->fields[1];
    const auto kind = std::ranges::find(
        tag.type->enumerators, read_integer(json.part(*tag.type, tag.offset)), &Enumerator::value);
    if (kind == tag.type->enumerators.end()) return out_.unread();
    const auto field = std::ranges::find(content.type->fields, kind->name, &Field::name);
    if (field == content.type->fields.end()) return out_.nothing();
    const Value held = json.part(*field->type, content.offset);
    const auto target = held.type->form == Form::pointer ? read_target(memory_, held) : held;
    if (!target) return out_.unread();
    add(*target);
  }

  void add_target(Value pointer) {
    const Address address = pointer.anchored(0);
    const Type* element = pointer.type->element;
    if (address == 0) return out_.nothing();
    if (element == nullptr || memory_.find(address, 1) == nullptr) return out_.unread();
    const bool is_raw = pointer.type->form == Form::pointer;
    if (is_raw && is_plain_char(element)) {
      const std::string_view text = memory_.readable_from(address, Allowance::max_text_bytes);
      return allowance_.digest_text(out_, text.substr(0, text.find('\0')));
    }
    std::optional<Value> target = read_target(memory_, pointer);
    if (element->size == 0 && pointer.type->form != Form::weak_pointer) {
      element = program_.debug_info().definition_of(*element);
      if (element != nullptr) target = value_at(memory_, *element, address);
    }
    // A lambda uses what it captures, but an object may keep a pointer that it no longer needs.
    add_possibly_gone(target, is_raw && allowance_.depth > 1);
  }

  void add_held(Value holder) {
    const Held held = read_held(memory_, holder);
    if (!held.is_empty && !held.value) return out_.unread();
    out_.open(Group::sequence, held.is_empty ? 0 : 1);
    if (holder.type->form == Form::variant) {
      out_.label(holder.type->name);
      out_.integer(std::to_integer<std::uint64_t>(holder.bytes[holder.type->anchor]), false);
    }
    if (held.value) add(*held.value);
    out_.close();
  }

  void add_bits(Value bits) {
    const auto extent = read_extent(bits);
    const std::byte* bytes = extent ? memory_.find(extent->address, extent->capacity / 8) : nullptr;
    if (!extent || (bytes == nullptr && extent->count != 0)) return out_.unread();
    out_.open(Group::sequence, extent->count);
    const std::int64_t floor = allowance_.floor_for_sequence();
    std::uint64_t index = 0;
    for (; index < extent->count && allowance_.left > floor; ++index) {
      allowance_.spend();
      out_.boolean((std::to_integer<unsigned>(bytes[index / 8]) >> index % 8 & 1) != 0);
    }
    if (index < extent->count) out_.cut();
    out_.close();
  }

  void add_elements(Value container) {
    const Type& type = *container.type;
    Elements elements{memory_, container};
    if (elements.is_broken() || type.element->size == 0) return out_.unread();
    const bool is_linked = type.node != nullptr || type.form == Form::deque;
    if (is_byte(*type.element) && !is_linked) return add_bytes(type, elements);

    const bool is_set = type.form == Form::tree || type.form == Form::hash_table;
    out_.open(is_set ? Group::set : Group::sequence, elements.size().value_or(0));
    const bool has_own_order =
        !is_set || (type.form == Form::tree && !program_.facts_of(*type.key).may_have_hash_order &&
                    type.key->form != Form::shared_pointer && type.key->form != Form::weak_pointer);
    const bool is_whole = has_own_order ? add_from_the_first(elements) : add_in_any_order(elements);
    if (!is_whole || elements.is_broken()) out_.cut();
    out_.close();
  }

  void add_bytes(const Type& type, Elements& elements) {
    const auto run = elements.next();
    if (elements.is_broken()) return out_.unread();
    std::string_view text = run ? text_of({run->first.bytes, run->count}) : "";
    if (type.form == Form::array && is_plain_char(type.element)) {
      if (allowance_.is_borrowed) text = text.substr(0, Allowance::max_text_bytes + 1);
      text = text.substr(0, text.find('\0'));
    }
    allowance_.digest_text(out_, text);
  }

  bool add_from_the_first(Elements& elements) {
    const std::int64_t floor = allowance_.floor_for_sequence();
    while (const auto run = elements.next()) {
      for (std::uint64_t index = 0; index < run->count; ++index) {
        if (allowance_.left <= floor) return false;
        add((*run)[index]);
      }
    }
    return true;
  }

  /// Each element has the same share of the allowance, so that their order does not matter.
  bool add_in_any_order(Elements& elements) {
    constexpr std::int64_t least_share = 4;
    const auto count = std::max<std::uint64_t>(elements.size().value_or(0), 1);
    const auto half = static_cast<std::uint64_t>(std::max<std::int64_t>(allowance_.left / 2, 0));
    const auto share = static_cast<std::int64_t>(half / count);
    if (allowance_.is_borrowed && share < least_share) return elements.size() == 0U;
    std::int64_t left = allowance_.left;
    while (const auto run = elements.next()) {
      allowance_.left = share;
      add(run->first);
      left -= share - allowance_.left;
    }
    allowance_.left = left;
    return true;
  }

  Program& program_;
  DigestWriter& out_;
  Allowance allowance_;
  ValueMemory memory_;
  /// Set if there is no task.
  std::optional<SmartPointers> owned_only_;
  /// The way here was through a pointer that may be stale, so no code of the object may be called.
  bool may_dangle_ = false;
};

Value value_here(const void* object, const Type& type) {
  return {&type, address_of(object), static_cast<const std::byte*>(object)};
}

}  // namespace

void digest_enumerator(Program& program, DigestWriter& out, std::uint64_t bits,
                       const Type* enumeration) {
  if (enumeration == nullptr) return out.enumerator(bits, {}, 0);
  const auto has_number = [&](const Enumerator& enumerator) {
    return static_cast<std::uint32_t>(enumerator.value) == static_cast<std::uint32_t>(bits);
  };
  const auto named = std::ranges::find_if(enumeration->enumerators, has_number);
  out.enumerator(bits, named != enumeration->enumerators.end() ? std::string_view{named->name} : "",
                 program.facts_of(*enumeration).label);
}

void digest_object(Program& program, DigestWriter& out, const void* object, const Type& type,
                   const Fiber& task) {
  ObjectDigester{program, out, task}.add(value_here(object, type));
}

std::vector<NamedDigest> digest_members(Program& program, DigestWriter& out, const void* object,
                                        const Type& type, const Fiber& task) {
  return ObjectDigester{program, out, task}.members_of(value_here(object, type));
}

std::vector<NamedDigest> digest_owned_members(Program& program, const void* object,
                                              const Type& type, SmartPointers pointers) {
  DigestWriter out{program, DigestWriter::Columns::no};
  return ObjectDigester{program, out, pointers}.members_of(value_here(object, type));
}

}  // namespace perdure::detail
