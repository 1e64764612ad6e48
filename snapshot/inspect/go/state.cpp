#include "snapshot/inspect/go/state.hpp"

#include <coroutine/v1/coroutine.pb.h>

#include <algorithm>
#include <array>
#include <climits>

#include "snapshot/format/state_limits.hpp"
#include "snapshot/inspect/names.hpp"
#include "snapshot/model/address.hpp"

namespace perdure::detail::inspect {
namespace {

namespace schema = coroutine::v1;

constexpr std::uint64_t free_allowance_bytes = 32 * 1024 * 1024;
constexpr std::uint64_t allowance_per_byte = 1024;
/// No object is larger than the address space, which keeps sums of sizes from overflowing.
constexpr std::uint64_t max_size = std::uint64_t{1} << 48;

struct KindFacts {
  std::string_view name;
  std::uint64_t size;
  std::uint64_t alignment;
};

const KindFacts& facts_of(GoKind kind) {
  static constexpr std::array<KindFacts, schema::Kind_MAX> facts{{
      {"bool", 1, 1},      {"int", 8, 8},
      {"int8", 1, 1},      {"int16", 2, 2},
      {"int32", 4, 4},     {"int64", 8, 8},
      {"uint", 8, 8},      {"uint8", 1, 1},
      {"uint16", 2, 2},    {"uint32", 4, 4},
      {"uint64", 8, 8},    {"uintptr", 8, 8},
      {"float32", 4, 4},   {"float64", 8, 8},
      {"complex64", 8, 4}, {"complex128", 16, 8},
      {"array", 0, 1},     {"chan", 8, 8},
      {"func", 8, 8},      {"interface", 16, 8},
      {"map", 8, 8},       {"ptr", 8, 8},
      {"slice", 24, 8},    {"string", 16, 8},
      {"struct", 0, 1},    {"unsafe.Pointer", 8, 8},
  }};
  static_assert(static_cast<int>(GoKind::unsafe_pointer) == schema::Kind_MAX);
  return facts.at(static_cast<std::size_t>(kind) - 1);
}

bool needs_element(GoKind kind) {
  return kind == GoKind::array || kind == GoKind::channel || kind == GoKind::map ||
         kind == GoKind::pointer || kind == GoKind::slice;
}

}  // namespace

std::string_view name_of(GoKind kind) { return facts_of(kind).name; }

class GoState::TableLoader {
 public:
  explicit TableLoader(GoState& state) : state_(state) {}

  void load(const schema::State& tables) {
    state_.strings_.assign(tables.strings().begin(), tables.strings().end());
    state_.types_.resize(static_cast<std::size_t>(tables.types_size()));
    std::uint32_t id = 0;
    for (const schema::Type& each : tables.types()) {
      ++id;
      state_.types_[id - 1] = read(each, id);
    }
    for (const GoType& each : state_.types_) {
      state_.spell(each, 0);
      state_.measure(each, 0);
    }
    for (const schema::Function& each : tables.functions()) add(each);
  }

 private:
  std::string string(std::uint32_t id) {
    if (id == 0) return {};
    const std::string& text = entry(state_.strings_, id, "string");
    state_.charge(text.size());
    return text;
  }

  const GoType* type(std::uint32_t id) { return &entry(state_.types_, id, "type"); }

  GoType read(const schema::Type& saved, std::uint32_t id) {
    if (saved.kind() < schema::KIND_BOOL || saved.kind() > schema::Kind_MAX) {
      damaged("type ", id, " has the unknown kind ", saved.kind());
    }
    if (saved.length() < 0) damaged("type ", id, " has a negative length");
    GoType result;
    result.id = id;
    result.kind = static_cast<GoKind>(saved.kind());
    result.name = string(saved.name());
    result.package = string(saved.package());
    result.length = static_cast<std::uint64_t>(saved.length());
    result.memory_offset = saved.memory_offset();
    result.direction = saved.chan_dir() == schema::CHAN_DIR_RECV   ? "<-chan"
                       : saved.chan_dir() == schema::CHAN_DIR_SEND ? "chan<-"
                                                                   : "chan";
    result.is_opaque = saved.custom_serializer() != 0;
    result.is_variadic = saved.variadic();
    if (result.is_opaque) return result;

    if (needs_element(result.kind)) result.element = type(saved.elem());
    if (result.kind == GoKind::map) result.key = type(saved.key());
    for (const std::uint32_t each : saved.params()) result.parameters.push_back(type(each));
    for (const std::uint32_t each : saved.results()) result.results.push_back(type(each));
    for (const schema::Field& field : saved.fields()) {
      result.fields.push_back({string(field.name()), string(field.package()), field.tag(),
                               type(field.type()), field.offset(), field.anonymous()});
    }
    return result;
  }

  void add(const schema::Function& saved) {
    const auto id = static_cast<std::uint32_t>(state_.functions_.size() + 1);
    const GoType* closure = saved.closure() == 0 ? nullptr : type(saved.closure());
    if (closure != nullptr && (closure->kind != GoKind::structure || closure->fields.empty())) {
      damaged("the closure of function ", id, " is not a struct with a code pointer");
    }
    state_.functions_.push_back({id, string(saved.name()), type(saved.type()), closure});
  }

  GoState& state_;
};

GoState::GoState(ByteBuffer encoded)
    : encoded_(std::move(encoded)),
      allowance_(free_allowance_bytes + allowance_per_byte * encoded_.bytes().size()) {
  const StateParts parts = split_state(encoded_.bytes());
  limit_table_entries(bytes_of(parts.tables));
  schema::State tables;
  if (parts.tables.size() > INT_MAX || !tables.ParseFromString(parts.tables)) {
    damaged("its tables cannot be parsed");
  }
  if (!parts.root) damaged("it has no root");
  TableLoader{*this}.load(tables);
  decode_regions(*parts.root);
  summary_ = StateSummary::of(tables, regions_.size());
}

void GoState::charge(std::uint64_t bytes) {
  if (bytes > allowance_) {
    fail(Errc::limit_exceeded, "its values and their names would take over ", allowance_per_byte,
         " times its size");
  }
  allowance_ -= bytes;
}

const GoType& GoState::array_of(const GoType& element, std::uint64_t length) {
  const auto [found, is_new] = arrays_.try_emplace({element.id, length});
  GoType& array = found->second;
  if (is_new) {
    array.element = &element;
    array.length = length;
    spell(array, 0);
    measure(array, 0);
  }
  return array;
}

GoType& GoState::own(const GoType& type) {
  return type.id != 0 ? types_[type.id - 1] : arrays_.at({type.element->id, type.length});
}

const std::string& GoState::spell(const GoType& type, std::size_t depth) {
  if (!type.spelling.empty()) return type.spelling;
  if (depth > max_go_depth) {
    damaged("type ", type.id, " is made of itself, or lies over ", max_go_depth, " levels deep");
  }
  own(type).spelling = tidy(type.name.empty()      ? spell_literal(type, depth + 1)
                            : type.package.empty() ? type.name
                                                   : type.package + '.' + type.name);
  return type.spelling;
}

std::string GoState::spell_literal(const GoType& type, std::size_t depth) {
  const auto of = [&](const GoType* part) -> const std::string& {
    charge(spell(*part, depth).size());
    return part->spelling;
  };
  const auto list = [&](const std::vector<const GoType*>& types, bool is_variadic) {
    std::string text;
    for (const GoType* const& each : types) {
      const bool is_rest = is_variadic && &each == &types.back() && each->element != nullptr;
      text += (text.empty() ? "" : ", ") + (is_rest ? "..." + of(each->element) : of(each));
    }
    return text;
  };
  if (type.is_opaque) return std::string{name_of(type.kind)};

  switch (type.kind) {
    case GoKind::array:
      return '[' + std::to_string(type.length) + ']' + of(type.element);
    case GoKind::channel:
      return std::string{type.direction} + ' ' + of(type.element);
    case GoKind::map:
      return "map[" + of(type.key) + ']' + of(type.element);
    case GoKind::pointer:
      return '*' + of(type.element);
    case GoKind::slice:
      return "[]" + of(type.element);
    case GoKind::function: {
      const std::string head = "func(" + list(type.parameters, type.is_variadic) + ')';
      const std::string results = list(type.results, false);
      return type.results.size() > 1 ? head + " (" + results + ')'
                                     : head + (results.empty() ? "" : " ") + results;
    }
    case GoKind::structure: {
      std::string fields;
      for (const GoField& field : type.fields) {
        fields += (fields.empty() ? " " : "; ") + (field.is_embedded ? "" : field.name + ' ') +
                  of(field.type);
      }
      return "struct{" + fields + (fields.empty() ? "}" : " }");
    }
    default:
      return std::string{name_of(type.kind)};
  }
}

void GoState::measure(const GoType& type, std::size_t depth) {
  if (type.alignment != 0) return;
  if (depth > max_go_depth) {
    damaged("type ", type.id, " contains itself, or lies over ", max_go_depth, " levels deep");
  }
  std::uint64_t size = facts_of(type.kind).size;
  std::uint64_t alignment = facts_of(type.kind).alignment;
  bool is_known = !type.is_opaque;
  const auto place = [&](const GoType& part, std::uint64_t offset, std::uint64_t count) {
    measure(part, depth + 1);
    const std::uint64_t each = part.size.value_or(0);
    if (offset > max_size || (each != 0 && count > (max_size - offset) / each)) {
      damaged(type.spelling, " is larger than memory");
    }
    is_known = is_known && part.size.has_value();
    alignment = std::max(alignment, part.alignment);
    // Go pads an empty last field, so that its address is within the struct.
    size = std::max(size, offset + (each * count == 0 && offset != 0 ? 1 : each * count));
  };
  if (type.kind == GoKind::array && !type.is_opaque) place(*type.element, 0, type.length);
  if (type.kind == GoKind::structure) {
    for (const GoField& field : type.fields) place(*field.type, field.offset, 1);
  }
  own(type).alignment = alignment;
  if (is_known) own(type).size = align_up(size, alignment);
}

}  // namespace perdure::detail::inspect
