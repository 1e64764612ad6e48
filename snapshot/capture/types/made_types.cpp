#include "snapshot/capture/types/made_types.hpp"

#include <algorithm>
#include <string>

namespace perdure::detail {
namespace {

/// Never destroyed, since snapshots may be taken while the process exits.
const Type& new_scalar(Form form, const char* name, std::uint64_t size) {
  auto* type = new Type;
  type->form = form;
  type->name = name;
  type->size = size;
  return *type;
}

bool lies_in(const Local& local, Range memory) {
  return local.place == Local::Place::memory &&
         memory.contains(Range{local.address, local.address + local.type->size});
}

}  // namespace

const Type& byte_type() {
  static const Type& type = new_scalar(Form::unsigned_integer, "byte", 1);
  return type;
}

const Type& address_type() {
  static const Type& type = new_scalar(Form::pointer, "void*", 8);
  return type;
}

const Type& word_type() {
  static const Type& type = new_scalar(Form::unsigned_integer, "unsigned long", 8);
  return type;
}

Type& MadeTypes::structure(std::string name, std::uint64_t size) {
  Type& type = types_.emplace_back();
  type.form = Form::structure;
  type.name = std::move(name);
  type.size = size;
  return type;
}

const Type& MadeTypes::array(const Type& element, std::uint64_t length) {
  const Type*& known = arrays_[{&element, length, 0}];
  if (known == nullptr) {
    Type& type = structure(element.qualified_name() + '[' + std::to_string(length) + ']',
                           length * element.size);
    type.form = Form::array;
    type.element = &element;
    type.length = length;
    type.is_traced = element.is_traced;
    known = &type;
  }
  return *known;
}

const Type& MadeTypes::counted_array(const Type& element, std::uint64_t length,
                                     std::uint64_t offset) {
  const Type*& known = arrays_[{&element, length, offset}];
  if (known == nullptr) {
    const Type& elements = array(element, length);
    Type& type = structure("new " + elements.name, offset + elements.size);
    type.fields = {{"length", &word_type(), offset - 8}, {"elements", &elements, offset}};
    type.is_traced = element.is_traced;
    known = &type;
  }
  return *known;
}

const Type* MadeTypes::frame(const Activations& activations, Range memory) {
  const auto is_typed = [](const Activation& each) { return each.signature != nullptr; };
  if (std::ranges::none_of(activations, is_typed)) return nullptr;

  // A function's name is stored once for each call in it, so its address stands for that call.
  std::vector<std::uint64_t> key{address_of(activations.back().place.function.data()),
                                 memory.size()};
  for (const Activation& activation : activations) {
    for (const Local& local : activation.locals) {
      key.push_back(lies_in(local, memory) ? local.address - memory.begin : memory.size());
    }
  }
  const Type*& known = frames_[std::move(key)];
  if (known != nullptr) return known;

  const auto structure_of = [&](const Activation& activation) -> Type& {
    Type& type = structure("frame of " + std::string{activation.place.function}, memory.size());
    for (const Local& local : activation.locals) {
      if (!lies_in(local, memory)) continue;
      type.fields.push_back({std::string{local.name}, local.type, local.address - memory.begin});
    }
    return type;
  };
  Type& outermost = structure_of(activations.back());
  for (auto inlined = activations.rbegin() + 1; inlined != activations.rend(); ++inlined) {
    if (!is_typed(*inlined)) continue;
    outermost.fields.push_back({std::string{inlined->place.function}, &structure_of(*inlined), 0,
                                Field::Kind::inlined_call});
  }
  return known = &outermost;
}

}  // namespace perdure::detail
