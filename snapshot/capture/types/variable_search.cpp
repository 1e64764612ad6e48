#include <algorithm>
#include <functional>

#include "snapshot/capture/types/path.hpp"
#include "snapshot/capture/types/typing.hpp"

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
/// Appends the paths to what it looks for in one local.
using Finder = std::function<void(const Local&, std::vector<std::string>&)>;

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

Step step_of(const Local& local) {
  const bool is_computed = local.place == Local::Place::computed;
  return {nullptr, local.type, is_computed ? address_of(local.bytes.data()) : local.address};
}

std::string path_in(const Local& local, Address address) {
  NoMemory memory;
  return path_to(memory, local.name, step_of(local), address);
}

Finder parts_that(Match matches) {
  return [matches = std::move(matches)](const Local& local, std::vector<std::string>& paths) {
    if (local.place == Local::Place::optimized_out) return;
    std::vector<Address> found;
    find_parts(step_of(local).value(), matches, found);
    for (const Address address : found) paths.push_back(path_in(local, address));
  };
}

/// Innermost frame first, but the names that a compiler or library gave come last.
std::vector<Origin> search(std::span<const Activations> frames, const Finder& find) {
  std::vector<Origin> origins;
  for (const Activations& frame : frames) {
    for (const Activation& activation : frame) {
      std::vector<std::string> paths;
      for (const Local& local : activation.locals) find(local, paths);
      for (std::string& path : paths) origins.push_back({activation.place, std::move(path)});
    }
  }
  std::stable_partition(origins.begin(), origins.end(), [](const Origin& origin) {
    return !origin.path.starts_with("__") && !origin.path.starts_with('<');
  });
  return origins;
}

std::optional<Origin> first_found(std::span<const Activations> frames,
                                  std::initializer_list<Finder> finders) {
  for (const Finder& find : finders) {
    if (const auto origins = search(frames, find); !origins.empty()) return origins.front();
  }
  return std::nullopt;
}

bool is_guard(const Type& type) {
  return type.role == Role::lock_guard || type.role == Role::movable_lock;
}

}  // namespace

std::optional<Origin> variable_with_descriptor(const Typing& typing, int descriptor) {
  const auto is_equal = [&](Value value) {
    return value.type->form == Form::signed_integer && value.type->name == "int" &&
           read_integer(value) == static_cast<std::uint64_t>(descriptor);
  };
  const auto origins = search(typing.description.frames, parts_that(is_equal));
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
  const auto contains = [&](const Local& local, std::vector<std::string>& paths) {
    if (local.place == Local::Place::memory && address - local.address < local.type->size) {
      paths.push_back(path_in(local, address));
    }
  };
  const auto points = [&](Value value) {
    switch (value.type->form) {
      case Form::pointer:
      case Form::reference:
      case Form::unique_pointer:
      case Form::unique_array:
      case Form::shared_pointer:
        return value.anchored(0) == address;
      default:
        return read_extent(value).value_or(AdjacentElements{}).address == address;
    }
  };
  return first_found(typing.description.frames, {contains, parts_that(points)});
}

std::optional<Origin> variable_with_lock(const Typing& typing, Address address) {
  const auto holds = [&](Value value) {
    return is_guard(*value.type) && value.anchored(0) == address;
  };
  const auto may_hold = [](const Local& local, std::vector<std::string>& paths) {
    const bool is_known = local.place != Local::Place::optimized_out && local.missing.empty();
    if (is_guard(*local.type) && !is_known) paths.emplace_back(local.name);
  };
  const auto guard = first_found(typing.description.frames, {parts_that(holds), may_hold});
  return guard ? guard : variable_with_address(typing, address);
}

std::optional<Origin> variable_in_register(const Typing& typing, std::size_t frame,
                                           std::size_t saved) {
  const auto uses = [&](const Local& local, std::vector<std::string>& paths) {
    if ((local.registers >> saved & 1U) != 0) paths.emplace_back(name_in_source(local.name));
  };
  return first_found({&typing.description.frames.at(frame), 1}, {uses});
}

}  // namespace perdure::detail
