#include <algorithm>
#include <functional>

#include "snapshot/types/path.hpp"
#include "snapshot/types/typing.hpp"

namespace perdure::detail {
namespace {

/// These searches stay within the locals' own bytes.
class NoMemory final : public Memory {
 public:
  const std::byte* find(Address /*address*/, std::uint64_t /*size*/) override { return nullptr; }
  const Type* class_of(Address /*vtable*/) override { return nullptr; }
  const Code* code_at(Address /*address*/) override { return nullptr; }
};

using Match = std::function<bool(Value)>;

void find_parts(Value value, const Match& matches, std::vector<Address>& found) {
  // Descriptors and locks come in pairs or handfuls. A longer array is data.
  constexpr std::uint64_t max_elements = 8;
  NoMemory memory;
  const Type& type = *value.type;
  if (matches(value)) return found.push_back(value.address);
  if (type.form == Form::plain_union) return;
  if (type.form == Form::closure) find_parts(value.part(*type.element, 0), matches, found);
  if (type.form == Form::array && type.length <= max_elements) {
    for (std::uint64_t i = 0; i < type.length; ++i) {
      find_parts(value.part(*type.element, i * type.element->size), matches, found);
    }
  }
  if (const auto held = read_held(memory, value).value) find_parts(*held, matches, found);
  for (const Field& field : type.fields) {
    const auto part = field.bit_count == 0 ? read_field(memory, value, field) : std::nullopt;
    if (part) find_parts(*part, matches, found);
  }
}

/// Innermost frame first, but the names that a compiler or library gave come last.
std::vector<Origin> search(const Typing& typing, const Match& matches) {
  NoMemory memory;
  std::vector<Origin> origins;
  for (const Activations& frame : typing.description.frames) {
    for (const Activation& activation : frame) {
      for (const Local& local : activation.locals) {
        if (local.place == Local::Place::optimized_out) continue;
        const bool is_computed = local.place == Local::Place::computed;
        const Step variable{nullptr, local.type,
                            is_computed ? address_of(local.bytes.data()) : local.address};
        std::vector<Address> found;
        find_parts(variable.value(), matches, found);
        for (const Address address : found) {
          origins.push_back({activation.place, path_to(memory, local.name, variable, address)});
        }
      }
    }
  }
  std::ranges::stable_partition(
      origins, [](const Origin& origin) { return !origin.path.starts_with("__"); });
  return origins;
}

}  // namespace

std::optional<Origin> variable_with_descriptor(const Typing& typing, int descriptor) {
  const auto origins = search(typing, [&](Value value) {
    return value.type->form == Form::signed_integer && value.type->name == "int" &&
           read_integer(value) == static_cast<std::uint64_t>(descriptor);
  });
  const auto likely = std::ranges::find_if(origins, [](const Origin& origin) {
    constexpr std::string_view hints[] = {"fd", "desc", "sock", "file", "pipe", "conn", "handle"};
    return std::ranges::any_of(
        hints, [&](auto hint) { return origin.path.find(hint) != std::string::npos; });
  });
  if (likely != origins.end()) return *likely;
  // Naming a counter that happens to be equal would mislead.
  return origins.size() == 1 ? std::optional{origins.front()} : std::nullopt;
}

std::optional<Origin> variable_with_address(const Typing& typing, Address address) {
  const Match guards = [&](Value value) {
    const Role role = value.type->role;
    return (role == Role::lock_guard || role == Role::movable_lock) && value.anchored(0) == address;
  };
  const Match points = [&](Value value) {
    const Form form = value.type->form;
    return (form == Form::pointer || form == Form::reference || form == Form::unique_pointer ||
            form == Form::shared_pointer) &&
           value.anchored(0) == address;
  };
  const Match contains = [&](Value value) { return address - value.address < value.type->size; };
  for (const Match& matches : {guards, points, contains}) {
    if (const auto origins = search(typing, matches); !origins.empty()) return origins.front();
  }
  return std::nullopt;
}

std::optional<Origin> variable_in_register(const Typing& typing, std::size_t frame,
                                           SavedRegister saved) {
  std::optional<Origin> origin;
  for (const Activation& activation : typing.description.frames.at(frame)) {
    for (const Local& local : activation.locals) {
      if ((local.registers >> static_cast<unsigned>(saved) & 1U) == 0) continue;
      if (!origin || origin->path.starts_with("__"))
        origin = {activation.place, std::string{local.name}};
    }
  }
  return origin;
}

}  // namespace perdure::detail
