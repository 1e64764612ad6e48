#include "snapshot/format/type_tables.hpp"

#include <algorithm>

#include "coroutine/v1/coroutine.pb.h"
#include "perdure/v1/types.pb.h"
#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

template <class... Parts>
[[noreturn]] void damaged(const Parts&... parts) {
  fail(Errc::corrupt, "the snapshot's type tables are damaged: ", parts...);
}

void check_id(std::uint32_t id, std::size_t count, const char* table) {
  if (id == 0 || id > count) damaged("they refer to ", table, " ", id, " of ", count);
}

template <class Enum>
Enum enum_from(int value, int last, const char* what) {
  if (value < 0 || value > last) damaged(value, " is not a known ", what);
  return static_cast<Enum>(value);
}

/// The types that a value of `type` has in its own bytes.
std::vector<const Type*> parts_of(const Type& type) {
  std::vector<const Type*> parts;
  if (type.form == Form::variant) parts = type.parameters;
  if (type.form == Form::array || type.form == Form::closure || type.form == Form::optional ||
      type.form == Form::control_block) {
    parts.push_back(type.element);
  }
  for (const Field& field : type.fields) parts.push_back(field.type);
  return parts;
}

}  // namespace

class TypeTables::Loader {
 public:
  Loader(TypeTables& tables, const coroutine::v1::State& state) : tables_(tables), state_(state) {}

  void load(const v1::TypeInfo& info) {
    load_types(info);
    TypedDescription& description = tables_.description_;
    for (const v1::FrameInfo& frame : info.frames()) {
      Activations& activations = description.frames.emplace_back();
      for (const auto& activation : frame.activations()) activations.push_back(read(activation));
    }
    for (const v1::VirtualTable& vtable : info.vtables()) {
      description.classes[vtable.address()] = &tables_.type(vtable.type());
    }
    for (const v1::CodeAddress& code : info.code()) {
      const coroutine::v1::Function& target = function(code.function());
      description.code[code.address()] = {string(target.name()), type(target.type()),
                                          type(code.managed()), code.in_place()};
    }
    // The description's views need the strings to stay where they are.
    tables_.constants_.reserve(static_cast<std::size_t>(info.constants_size()));
    for (const v1::Constant& constant : info.constants()) {
      description.constants[constant.address()] = tables_.constants_.emplace_back(constant.data());
    }
  }

 private:
  [[nodiscard]] const std::string& string(std::uint32_t id) const {
    static const std::string none;
    if (id == 0) return none;
    check_id(id, tables_.strings_.size(), "string");
    // Each use copies the string, so a small file could repeat a long one without end.
    constexpr std::size_t most_bytes = 512 * 1024 * 1024;
    copied_bytes_ += tables_.strings_[id - 1].size();
    if (copied_bytes_ > most_bytes) {
      fail(Errc::limit_exceeded, "its names, with each use counted, take more than ", most_bytes,
           " bytes");
    }
    return tables_.strings_[id - 1];
  }

  [[nodiscard]] const Type* type(std::uint32_t id) const {
    return id == 0 ? nullptr : &tables_.type(id);
  }

  [[nodiscard]] const coroutine::v1::Function& function(std::uint32_t id) const {
    check_id(id, static_cast<std::size_t>(state_.functions_size()), "function");
    return state_.functions(static_cast<int>(id - 1));
  }

  void load_types(const v1::TypeInfo& info) {
    if (info.types_size() != state_.types_size()) {
      damaged("there are ", state_.types_size(), " types and ", info.types_size(), " layouts");
    }
    std::vector<Type>& types = tables_.types_;
    types.resize(static_cast<std::size_t>(state_.types_size()));
    for (int i = 0; i < state_.types_size(); ++i) {
      types[static_cast<std::size_t>(i)] = read(state_.types(i), info.types(i));
    }
    for (const Type& each : types) {
      if (const char* flaw = flaw_in(each)) damaged("type ", &each - types.data() + 1, " ", flaw);
    }
    heights_.resize(types.size());
    for (const Type& each : types) height_of(each, 0);
  }

  /// How many levels `outer` has, itself included. A type that contains itself has too many.
  std::size_t height_of(const Type& outer, std::size_t depth) {
    const auto index = static_cast<std::size_t>(&outer - tables_.types_.data());
    if (depth + std::max<std::size_t>(heights_[index], 1) > max_saved_type_depth) {
      damaged("type ", index + 1, " contains itself, or lies over ", max_saved_type_depth,
              " levels deep");
    }
    if (heights_[index] == 0) {
      std::size_t below = 0;
      for (const Type* part : parts_of(outer)) below = std::max(below, height_of(*part, depth + 1));
      heights_[index] = below + 1;
    }
    return heights_[index];
  }

  [[nodiscard]] Type read(const coroutine::v1::Type& entry, const v1::TypeLayout& layout) const {
    Type result;
    result.form = enum_from<Form>(layout.form(), v1::Form_MAX, "form");
    result.role = enum_from<Role>(layout.role(), v1::Role_MAX, "role");
    result.name = string(entry.name());
    result.package = string(entry.package());
    result.size = layout.size();
    result.element = type(layout.element());
    result.key = type(entry.key());
    if (entry.kind() == coroutine::v1::KIND_MAP) result.mapped = type(entry.elem());
    result.node = type(layout.node());
    result.length = static_cast<std::uint64_t>(entry.length());
    result.anchor = layout.anchor();
    result.payload = layout.payload();
    result.is_character = layout.character();
    result.is_variadic = entry.variadic();
    result.is_polymorphic = layout.polymorphic();
    for (const std::uint32_t id : entry.params()) result.parameters.push_back(type(id));
    for (const v1::Enumerator& each : layout.enumerators()) {
      result.enumerators.push_back({string(each.name()), static_cast<std::uint64_t>(each.value())});
    }
    for (const coroutine::v1::Field& field : entry.fields()) {
      result.fields.push_back({string(field.name()), type(field.type()), field.offset()});
    }
    for (const v1::FieldLayout& field : layout.fields()) apply(field, result.fields);
    return result;
  }

  static void apply(const v1::FieldLayout& layout, std::vector<Field>& fields) {
    check_id(layout.index() + 1, fields.size(), "field");
    if (layout.first_bit() > 7 || layout.bit_count() > 64) damaged("a bit field is too wide");
    Field& field = fields[layout.index()];
    field.kind = enum_from<Field::Kind>(layout.kind(), v1::FieldKind_MAX, "kind of field");
    field.first_bit = static_cast<std::uint8_t>(layout.first_bit());
    field.bit_count = static_cast<std::uint8_t>(layout.bit_count());
    if (field.kind == Field::Kind::virtual_base) field.offset = layout.vtable_slot();
  }

  [[nodiscard]] Activation read(const v1::Activation& entry) const {
    const coroutine::v1::Function& called = function(entry.function());
    Activation activation{{string(called.name()), string(entry.file()), entry.line()},
                          type(called.type()),
                          entry.runtime(),
                          {}};
    for (const v1::Local& local : entry.locals()) activation.locals.push_back(read(local));
    return activation;
  }

  [[nodiscard]] Local read(const v1::Local& entry) const {
    Local local;
    local.name = string(entry.name());
    local.type = &tables_.type(entry.type());
    local.place = enum_from<Local::Place>(entry.place(), v1::Place_MAX, "place");
    local.address = entry.address();
    local.is_parameter = entry.parameter();
    local.may_be_uninitialized = entry.may_be_uninitialized();
    if (local.place != Local::Place::computed) return local;

    const auto bytes = std::as_bytes(std::span{entry.value()});
    if (bytes.size() != local.type->size) {
      damaged("a local has ", bytes.size(), " bytes and its type ", local.type->size);
    }
    local.bytes.assign(bytes.begin(), bytes.end());
    for (int i = 0; i + 1 < entry.missing_size(); i += 2) {
      const Range gap = local.missing.emplace_back(Range{entry.missing(i), entry.missing(i + 1)});
      if (!Range{0, bytes.size()}.contains(gap)) damaged("a local lacks bytes outside itself");
    }
    return local;
  }

  TypeTables& tables_;
  const coroutine::v1::State& state_;
  std::vector<std::size_t> heights_;
  mutable std::size_t copied_bytes_ = 0;
};

TypeTables::TypeTables(const coroutine::v1::State& state, const v1::TypeInfo& info)
    : strings_(state.strings().begin(), state.strings().end()),
      has_debug_info_(info.has_debug_info()) {
  if (info.version() > type_info_version) {
    fail(Errc::unsupported, "the snapshot's types are in version ", info.version(),
         ", and this release reads up to ", type_info_version, "; use a newer perdure");
  }
  Loader{*this, state}.load(info);
}

const Type& TypeTables::type(std::uint32_t id) const {
  check_id(id, types_.size(), "type");
  return types_[id - 1];
}

const std::byte* TypeTables::find_constant(Address address, std::uint64_t size) const {
  const auto after = description_.constants.upper_bound(address);
  if (after == description_.constants.begin()) return nullptr;
  const auto& [begin, text] = *std::prev(after);
  const std::uint64_t offset = address - begin;
  if (offset > text.size() || size > text.size() - offset) return nullptr;
  return std::as_bytes(std::span{text}).data() + offset;
}

const Type* TypeTables::class_of(Address vtable) const {
  const auto found = description_.classes.find(vtable);
  return found == description_.classes.end() ? nullptr : found->second;
}

const Code* TypeTables::code_at(Address address) const {
  const auto found = description_.code.find(address);
  return found == description_.code.end() ? nullptr : &found->second;
}

}  // namespace perdure::detail
