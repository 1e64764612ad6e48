#include "tests/types/saved_scene.hpp"

#include <cstring>
#include <stdexcept>

#include "schema/base/text.hpp"
#include "snapshot/model/values/elements.hpp"
#include "tests/support/process.hpp"

namespace perdure::test {

using namespace detail;

namespace {

template <class Number>
Number number_at(Value value, std::size_t index = 0) {
  Number number;
  std::memcpy(&number, value.bytes + index * sizeof number, sizeof number);
  return number;
}

std::string show_integer(const Type& type, std::uint64_t bits) {
  for (const Enumerator& enumerator : type.enumerators) {
    if (enumerator.value == bits) return enumerator.name;
  }
  if (type.form == Form::boolean) return bits != 0 ? "true" : "false";
  if (type.is_character) return concat('\'', static_cast<char>(bits), '\'');
  return type.form == Form::signed_integer ? concat(static_cast<std::int64_t>(bits)) : concat(bits);
}

std::string list_of(const std::vector<std::string>& items, char open, char close) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "" : ", ") + item;
  return open + text + close;
}

}  // namespace

Snapshot snapshot_of(const std::filesystem::path& program, const std::string& scene,
                     std::vector<std::string> environment) {
  const TempDir folder;
  const Outcome outcome = run({program, "save", scene, folder / "scene"}, std::move(environment));
  if (outcome.status != 0)
    throw std::runtime_error{concat("status ", outcome.status, ": ", outcome.err)};
  return Snapshot::load(folder / "scene");
}

std::vector<const Activation*> SavedScene::calls_of(std::string_view function) const {
  std::vector<const Activation*> calls;
  for (const Activations& frame : tables().description().frames) {
    for (const Activation& activation : frame) {
      if (activation.place.function == function) calls.push_back(&activation);
    }
  }
  return calls;
}

const Local& SavedScene::local(std::string_view name) const {
  for (const Activations& frame : tables().description().frames) {
    for (const Activation& activation : frame) {
      for (const Local& each : activation.locals) {
        if (each.name == name) return each;
      }
    }
  }
  throw std::runtime_error{concat("no local is named ", name)};
}

std::map<std::string, std::size_t> SavedScene::block_types() const {
  std::map<std::string, std::size_t> counts;
  for (SavedBlocks blocks = state().blocks(); const auto block = blocks.next();) {
    const RegionView& region = block->region;
    const Type& type = tables().type(region.type / 2);
    const bool is_array = region.type % 2 == 1;
    const bool fits = type.size * (is_array ? region.array_length : 1) == region.data.size();
    ++counts[!fits      ? "misfit"
             : is_array ? concat(type.name, " x ", region.array_length)
                        : type.name];
  }
  return counts;
}

std::string SavedScene::show(const Local& local) { return show(value_of(memory_, local), 3); }

std::string SavedScene::show(std::optional<Value> value, int pointers_left) {
  if (!value) return "?";
  const Type& type = *value->type;
  switch (type.form) {
    case Form::boolean:
    case Form::signed_integer:
    case Form::unsigned_integer:
      return show_integer(type, read_integer(*value));
    case Form::floating:
      return type.size == 4   ? concat(number_at<float>(*value))
             : type.size == 8 ? concat(number_at<double>(*value))
                              : concat(number_at<long double>(*value));
    case Form::complex:
      return concat(number_at<double>(*value), number_at<double>(*value, 1), 'i');
    case Form::closure:
      return show_fields(value->part(*type.element, 0), pointers_left);
    case Form::structure:
      return type.role == Role::string_stream ? show_elements(*value, pointers_left)
                                              : show_fields(*value, pointers_left);
    case Form::function_pointer: {
      const Code* code = memory_.code_at(value->word(0));
      return std::string{code != nullptr ? code->name : "?"};
    }
    case Form::pointer:
    case Form::reference:
    case Form::unique_pointer:
    case Form::shared_pointer:
    case Form::weak_pointer:
      if (pointers_left == 0) return "...";
      return '&' + show(read_target(memory_, *value), pointers_left - 1);
    case Form::optional:
    case Form::variant:
    case Form::any:
    case Form::function_object: {
      const Held held = read_held(memory_, *value);
      return held.is_empty ? "()" : '(' + show(held.value, pointers_left) + ')';
    }
    default:
      return show_elements(*value, pointers_left);
  }
}

std::string SavedScene::show_fields(Value object, int pointers_left) {
  std::vector<std::string> items;
  for (const Field& field : object.type->fields) {
    if (field.kind == Field::Kind::vtable_pointer) continue;
    items.push_back(field.name + '=' +
                    (field.bit_count != 0
                         ? show_integer(*field.type, read_bit_field(object, field))
                         : show(read_field(memory_, object, field), pointers_left)));
  }
  return list_of(items, '{', '}');
}

std::string SavedScene::show_elements(Value container, int pointers_left) {
  std::string text;
  if (container.type->form == Form::bit_vector) {
    const AdjacentElements bits = read_extent(container).value_or(AdjacentElements{});
    for (std::uint64_t i = 0; i < bits.count; ++i) {
      text += concat(std::to_integer<int>(*memory_.find(bits.address + i / 8, 1) >> i % 8) & 1);
    }
    return text;
  }
  std::vector<std::string> items;
  Elements elements{memory_, container};
  while (const auto run = elements.next()) {
    for (std::uint64_t i = 0; i < run->count; ++i) {
      text += number_at<char>((*run)[i]);
      items.push_back(show((*run)[i], pointers_left));
    }
  }
  if (elements.is_broken()) return "broken";
  return container.type->element->is_character ? '"' + text + '"' : list_of(items, '[', ']');
}

}  // namespace perdure::test
