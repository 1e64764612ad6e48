#include "snapshot/capture/types/path.hpp"

#include <algorithm>
#include <vector>

#include "schema/base/text.hpp"
#include "snapshot/model/values/elements.hpp"

namespace perdure::detail {
namespace {

bool has(Value value, Address address) { return address - value.address < value.type->size; }

bool is_empty(const Type& type) { return type.form == Form::structure && type.fields.empty(); }

/// Whether the user would write the field's name to reach what is in it.
bool is_in_source(const Field& field, const Type& owner) {
  if (field.kind != Field::Kind::member || field.name.empty()) return false;
  if (owner.package == "perdure" || owner.package == "perdure::detail") {
    // A lambda's captures are named by themselves.
    return !field.name.ends_with('_') && field.name != "function";
  }
  const std::string_view outermost =
      std::string_view{owner.package}.substr(0, owner.package.find(':'));
  return !field.name.starts_with('_') || (outermost != "std" && outermost != "__gnu_cxx");
}

/// A map's key as source code, if it is an integer or a short and plain string.
std::optional<std::string> key_text(Memory& memory, Value key) {
  constexpr std::uint64_t max_length = 40;
  if (key.type->form == Form::unsigned_integer) return std::to_string(read_integer(key));
  if (key.type->form == Form::signed_integer) {
    return std::to_string(static_cast<std::int64_t>(read_integer(key)));
  }
  if (key.type->form != Form::string || key.type->element->size != 1) return std::nullopt;
  const auto run = Elements{memory, key}.next();
  if (!run || run->count > max_length) return std::nullopt;
  const std::string text{reinterpret_cast<const char*>(run->first.bytes), run->count};
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  return std::ranges::all_of(text, is_plain) ? std::optional{'"' + text + '"'} : std::nullopt;
}

class PathWriter {
 public:
  PathWriter(Memory& memory, std::string_view variable) : memory_(memory), text_(variable) {}

  std::string finish() && { return is_pointer_ ? concat('*', text_) : std::move(text_); }

  void leave_out() {
    text_ += " ... ";
    is_pointer_ = false;
  }

  /// Goes from `step` to `address`.
  void take(const Step& step, Address address) {
    const Value value = step.value();
    if (step.parent == nullptr) return descend(value, address);
    switch (step.type->form) {
      case Form::pointer:
      case Form::reference:
      case Form::unique_pointer:
      case Form::unique_array:
      case Form::shared_pointer:
      case Form::weak_pointer:
        return dereference(value, address);
      case Form::any:
      case Form::function_object:
        return descend(read_held(memory_, value).value, address);
      default:
        return enter_container(value, address);
    }
  }

 private:
  void member(std::string_view name) {
    text_.append(text_.empty() ? "" : is_pointer_ ? "->" : ".").append(name);
    is_pointer_ = false;
  }

  void index(const std::string& subscript) {
    if (is_pointer_) text_ = concat("(*", text_, ')');
    text_ += '[' + subscript + ']';
    is_pointer_ = false;
  }

  void dereference(Value pointer, Address address) {
    const Type* element = pointer.type->element;
    const auto target = read_target(memory_, pointer);
    if (!target) return;
    if (element->form == Form::closure && (text_ == "this" || text_ == "__closure")) {
      // In a lambda's body, the source names captures by themselves.
      text_.clear();
    } else if (pointer.type->form == Form::unique_array || !has(*target, address)) {
      const std::uint64_t position = (address - pointer.anchored(0)) / element->size;
      if (pointer.type->form == Form::shared_pointer || address < pointer.anchored(0)) return;
      index(std::to_string(position));
      return descend(value_at(memory_, *element, pointer.anchored(0) + position * element->size),
                     address);
    } else if (pointer.type->form != Form::reference) {
      if (is_pointer_) text_ = concat("(*", text_, ')');
      is_pointer_ = true;
    }
    descend(target, address);
  }

  void enter_container(Value container, Address address) {
    Elements elements{memory_, container};
    std::uint64_t skipped = 0;
    while (const auto run = elements.next()) {
      const std::uint64_t position = (address - run->first.address) / run->first.type->size;
      if (position < run->count) {
        return enter_element(*container.type, (*run)[position], skipped + position, address);
      }
      skipped += run->count;
    }
  }

  void enter_element(const Type& container, Value element, std::uint64_t position,
                     Address address) {
    const std::vector<Field>& pair = element.type->fields;
    if (container.mapped != nullptr && pair.size() == 2) {
      const Value mapped = element.part(*pair[1].type, pair[1].offset);
      const auto key = key_text(memory_, element.part(*pair[0].type, pair[0].offset));
      if (key && has(mapped, address)) {
        index(*key);
        return descend(mapped, address);
      }
    }
    index(concat(container.key != nullptr ? "#" : "", position));
    descend(element, address);
  }

  void descend(std::optional<Value> value, Address address) {
    if (!value || !has(*value, address)) return;
    const Type& type = *value->type;
    if (type.form == Form::array) return enter_container(*value, address);
    if (type.form == Form::closure) return descend(value->part(*type.element, 0), address);
    if (type.form != Form::structure) return descend(read_held(memory_, *value).value, address);
    if (type.role != Role::none) return;
    // From the last, because a member may lie in the padding of a base, or on an empty member.
    for (auto field = type.fields.rbegin(); field != type.fields.rend(); ++field) {
      const auto part = field->bit_count == 0 ? read_field(memory_, *value, *field) : std::nullopt;
      if (!part || !has(*part, address) || is_empty(*part->type)) continue;
      if (is_in_source(*field, type)) member(field->name);
      return descend(part, address);
    }
  }

  Memory& memory_;
  std::string text_;
  /// `text_` is a pointer that is still to be dereferenced.
  bool is_pointer_ = false;
};

}  // namespace

std::string_view name_in_source(std::string_view variable) {
  constexpr std::string_view hidden[] = {"__for_", "__range", "__begin", "__end"};
  const bool is_hidden =
      std::ranges::any_of(hidden, [&](auto prefix) { return variable.starts_with(prefix); });
  return is_hidden ? "<for loop's range>" : variable;
}

std::string path_to(Memory& memory, std::string_view variable, const Step& last, Address address) {
  constexpr std::size_t kept_at_each_end = 5;
  std::vector<const Step*> steps;
  for (const Step* step = &last; step != nullptr; step = step->parent) steps.push_back(step);
  std::ranges::reverse(steps);

  PathWriter writer{memory, name_in_source(variable)};
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (i == kept_at_each_end && steps.size() > 2 * kept_at_each_end) {
      writer.leave_out();
      i = steps.size() - kept_at_each_end;
    }
    writer.take(*steps[i], i + 1 < steps.size() ? steps[i + 1]->address : address);
  }
  return std::move(writer).finish();
}

}  // namespace perdure::detail
