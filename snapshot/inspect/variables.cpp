#include "snapshot/inspect/variables.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "snapshot/inspect/names.hpp"

namespace perdure::detail::inspect {
namespace {

/// A vtable pointer, or the dozens of flags and facets that every stream inherits.
bool is_machinery(const Field& field) {
  constexpr std::array stream_bases{"basic_ios<", "basic_iostream<", "basic_istream<",
                                    "basic_ostream<", "basic_streambuf<"};
  if (field.kind == Field::Kind::member) return false;
  const auto is_named = [&](const char* base) { return field.type->name.starts_with(base); };
  return field.kind == Field::Kind::vtable_pointer ||
         (field.type->package == "std" && std::ranges::any_of(stream_bases, is_named));
}

class MemberLister {
 public:
  explicit MemberLister(Memory& memory) : memory_(memory) {}

  std::vector<Object> list(Value object) && {
    add_fields(object);
    return std::move(members_);
  }

 private:
  void add_fields(Value object) {
    for (const Field& field : object.type->fields) {
      if (fields_left_ == 0) return;
      --fields_left_;
      if (!is_machinery(field)) add(object, field);
    }
  }

  void add(Value object, const Field& field) {
    if (field.bit_count != 0) {
      if (field.name.empty()) return;
      members_.push_back({tidy(field.name), field.type, {}, read_bit_field(object, field)});
      return;
    }
    const auto part = read_field(memory_, object, field);
    const bool is_class =
        field.type->form == Form::structure || field.type->form == Form::plain_union;
    const bool is_unnamed = field.kind != Field::Kind::member || field.name.empty();
    if (!part || !is_unnamed || !is_class || field.type->role != Role::none) {
      members_.push_back({tidy(is_unnamed ? field.type->name : field.name), field.type, part});
    } else if (entered_.insert({part->address, part->type}).second) {
      add_fields(*part);
    }
  }

  Memory& memory_;
  std::vector<Object> members_;
  /// A virtual base is listed once.
  std::set<std::pair<Address, const Type*>> entered_;
  /// Bases of bases can multiply without end in a damaged file.
  std::size_t fields_left_ = 10'000;
};

bool is_yield(const Type& type) {
  return type.form == Form::yield || (type.form == Form::reference && type.element != nullptr &&
                                      type.element->form == Form::yield);
}

}  // namespace

std::vector<Object> members_of(SnapshotView& view, Value object) {
  if (object.type->form == Form::closure) object = object.part(*object.type->element, 0);
  return MemberLister{view}.list(object);
}

std::vector<Variable> variables_of(SnapshotView& view, const Activation& activation) {
  std::vector<Variable> variables;
  for (const Local& local : activation.locals) {
    if (is_yield(*local.type)) continue;
    variables.push_back({{tidy(local.name), local.type, value_of(view, local)}, &local});
  }
  return variables;
}

std::vector<Variable> body_variables(SnapshotView& view) {
  std::vector<Variable> variables;
  const auto root = view.root();
  if (!root) return variables;
  for (const Object& member : members_of(view, *root)) {
    const bool is_function = member.name == "function";
    if (is_function && member.value && member.type->form == Form::closure) {
      for (Object& capture : members_of(view, *member.value))
        variables.push_back({std::move(capture)});
    } else if (is_function || (member.name == "arguments" && !member.type->fields.empty())) {
      variables.push_back({member});
    }
  }
  return variables;
}

bool is_missing(const Local* local, const std::byte* bytes, std::uint64_t size) {
  if (local == nullptr) return false;
  const std::uint64_t offset = address_of(bytes) - address_of(local->bytes.data());
  return offset < local->bytes.size() && std::ranges::any_of(local->missing, [&](Range gap) {
           return gap.begin < offset + size && offset < gap.end;
         });
}

Object bit_of(SnapshotView& view, AdjacentElements extent, std::uint64_t index) {
  static const Type boolean = [] {
    Type type;
    type.form = Form::boolean;
    type.name = "bool";
    type.size = 1;
    return type;
  }();
  const std::byte* byte = view.find(extent.address + index / 8, 1);
  if (byte == nullptr) return {"", &boolean};
  return {"", &boolean, {}, std::to_integer<std::uint64_t>(*byte) >> index % 8 & 1};
}

bool owns_array(const Type& pointer) {
  return pointer.form == Form::unique_array ||
         (pointer.form == Form::shared_pointer && pointer.name.ends_with("]>"));
}

std::optional<AdjacentElements> owned_array(SnapshotView& view, Value pointer) {
  const Type* element = pointer.type->element;
  const Address first = pointer.anchored(0);
  const auto bytes = view.bytes_from(first);
  if (!bytes || element == nullptr || element->size == 0) return std::nullopt;
  AdjacentElements array{first, bytes->size() / element->size};
  const Address control = pointer.type->form == Form::shared_pointer ? pointer.anchored(1) : 0;
  if (control - first >= bytes->size()) return array;

  // `make_shared` puts padding and the control block, which has the length, after the elements.
  array.count = (control - first) / element->size;
  if (const auto block = polymorphic_at(view, control)) {
    for (const Object& member : members_of(view, *block)) {
      if (member.name == "_M_n" && member.value && member.type->form == Form::unsigned_integer) {
        array.count = std::min(array.count, read_integer(*member.value));
      }
    }
  }
  return array;
}

}  // namespace perdure::detail::inspect
