#include "snapshot/capture/types/lost_variables.hpp"

#include <algorithm>
#include <functional>

#include "snapshot/capture/types/path.hpp"
#include "snapshot/program/debug/call_plan.hpp"
#include "snapshot/program/debug/names.hpp"

namespace perdure::detail {
namespace {

/// A local, or an object within one.
struct LocalPart {
  const Local& local;
  const Type& type;
  std::uint64_t offset;
  /// It is in an optional or variant whose tag is unknown, so its bytes may mean nothing.
  bool is_in_doubt = false;

  /// Whether any of the bytes from `begin` to `end`, counted from the type's anchor, is unknown.
  [[nodiscard]] bool lacks(std::uint64_t begin, std::uint64_t end) const {
    const std::uint64_t anchor = offset + type.anchor;
    return local.place == Local::Place::optimized_out ||
           std::ranges::any_of(local.missing, [&](Range gap) {
             return gap.begin < anchor + end && anchor + begin < gap.end;
           });
  }
  [[nodiscard]] bool is_lost() const {
    const std::uint64_t bytes = std::max(anchored_bytes(type), Address{1});
    return lacks(0, bytes) || (is_in_doubt && has_any_bit(bytes));
  }
  [[nodiscard]] bool has_any_bit(std::uint64_t count) const {
    return std::ranges::any_of(std::span{local.bytes}.subspan(offset + type.anchor, count),
                               [](std::byte byte) { return byte != std::byte{0}; });
  }
  [[nodiscard]] bool may_have_flag(std::uint64_t at) const {
    return lacks(at, at + 1) || local.bytes[offset + type.anchor + at] != std::byte{0};
  }
  [[nodiscard]] bool may_have_tag(std::size_t tag) const {
    return lacks(0, 1) || std::to_integer<std::size_t>(local.bytes[offset + type.anchor]) == tag;
  }
};

using PartTest = std::function<bool(const LocalPart&)>;

bool has_lost_part(const LocalPart& part, const PartTest& matches) {
  // A longer array is not split into registers, so its first elements speak for the rest.
  constexpr std::uint64_t max_elements = 16;
  const Type& type = part.type;
  if (!type.is_traced) return false;
  if (part.is_lost() && matches(part)) return true;
  const bool has_tag = type.form == Form::optional || type.form == Form::variant;
  const bool is_in_doubt = part.is_in_doubt || (has_tag && part.lacks(0, 1));
  const auto has = [&](const Type* inner, std::uint64_t offset) {
    return has_lost_part({part.local, *inner, part.offset + offset, is_in_doubt}, matches);
  };
  if (type.form == Form::closure) return has(type.element, 0);
  if (type.form == Form::optional) return part.may_have_flag(0) && has(type.element, type.payload);
  for (std::size_t i = 0; type.form == Form::variant && i < type.parameters.size(); ++i) {
    if (part.may_have_tag(i) && has(type.parameters[i], type.payload)) return true;
  }
  for (std::uint64_t i = 0; type.form == Form::array && i < std::min(type.length, max_elements);
       ++i) {
    if (has(type.element, i * type.element->size)) return true;
  }
  return type.form == Form::structure && type.role == Role::none &&
         std::ranges::any_of(type.fields, [&](const Field& field) {
           return field.kind != Field::Kind::virtual_base && has(field.type, field.offset);
         });
}

/// Innermost first.
std::vector<Origin> lost_variables(std::span<const Activations> frames, const PartTest& matches) {
  std::vector<Origin> found;
  for (const Activations& frame : frames) {
    for (const Activation& activation : frame) {
      if (debug::is_library_function(activation.place.function)) continue;
      const auto consider = [&](const Local& local) {
        if ((local.place == Local::Place::optimized_out || !local.missing.empty()) &&
            has_lost_part({local, *local.type, 0}, matches)) {
          found.push_back({activation.place, std::string{name_in_source(local.name)}});
        }
      };
      std::ranges::for_each(activation.locals, consider);
      std::ranges::for_each(activation.dropped, consider);
    }
  }
  return found;
}

bool leads_to_element(Form form) {
  return form == Form::pointer || form == Form::reference || form == Form::string_view ||
         form == Form::span;
}

bool is_file_type(const Type* type) {
  if (type == nullptr) return false;
  if (type->form == Form::pointer || type->form == Form::reference ||
      type->form == Form::unique_pointer || type->form == Form::shared_pointer) {
    return is_file_type(type->element);
  }
  const std::string_view stem = type->package == "std" ? debug::stem_of(type->name) : "";
  return type->role == Role::file || stem == "basic_ofstream" || stem == "basic_ifstream" ||
         stem == "basic_fstream" || stem == "basic_filebuf";
}

bool has_subobject(const Type& whole, const Type& part) {
  const auto has = [&](const Type* inner) { return has_subobject(*inner, part); };
  if (&whole == &part || whole.form == Form::unknown) return true;
  if (whole.form == Form::array || whole.form == Form::optional || whole.form == Form::closure) {
    return has(whole.element);
  }
  if (whole.form == Form::variant) return std::ranges::any_of(whole.parameters, has);
  return std::ranges::any_of(whole.fields, has, &Field::type);
}

}  // namespace

std::vector<Origin> lost_lock_guards(const Typing& typing) {
  return lost_variables(typing.description.frames, [](const LocalPart& part) {
    const Type& type = part.type;
    if (type.role != Role::lock_guard && type.role != Role::movable_lock) return false;
    // The standard library's locks are seen when they are taken.
    const bool is_standard = type.name.find("_lock<std::") != std::string::npos ||
                             type.name.starts_with("lock_guard<std::");
    if (is_standard && type.name.find(',') == std::string::npos) return false;
    return type.role == Role::lock_guard || part.may_have_flag(sizeof(Address));
  });
}

std::optional<Origin> lost_file(const Typing& typing) {
  const auto files = lost_variables(typing.description.frames,
                                    [](const LocalPart& part) { return is_file_type(&part.type); });
  return files.size() == 1 ? std::optional{files.front()} : std::nullopt;
}

std::optional<Origin> lost_pointer_into(const Activations& frame, const Type* type,
                                        std::uint64_t size) {
  const auto pointers = lost_variables({&frame, 1}, [&](const LocalPart& part) {
    const Type* target = part.type.element;
    if (!leads_to_element(part.type.form) || target == nullptr || target->form == Form::yield ||
        target->form == Form::closure) {
      return false;
    }
    return type != nullptr ? has_subobject(*type, *target) : target->size <= size;
  });
  return pointers.empty() ? std::nullopt : std::optional{pointers.front()};
}

}  // namespace perdure::detail
