#include <perdure/trace_values.hpp>

#include <algorithm>
#include <charconv>
#include <utility>

#include "replay/trace/encoding.hpp"
#include "schema/base/text.hpp"

namespace perdure::replay {
namespace {

bool has_elements(const Type& type) {
  return type.kind == Type::Kind::array || type.kind == Type::Kind::sequence;
}

/// Takes `.name` or `[2]` from the start of `path`, and gives the number of that part of `type`.
std::optional<std::size_t> take_part(const Type& type, std::string_view& path) {
  const std::string_view word = path.substr(0, path.find_first_of(".[", 1));
  path.remove_prefix(word.size());
  if (!has_elements(type)) {
    const auto part = std::ranges::find(type.parts, word.substr(1), &Type::name);
    if (!word.starts_with('.') || part == type.parts.end()) return std::nullopt;
    return part - type.parts.begin();
  }
  if (!word.starts_with('[') || !word.ends_with(']')) return std::nullopt;
  detail::SequenceLength index = 0;
  const auto [end, error] = std::from_chars(word.data() + 1, &word.back(), index);
  if (error != std::errc{} || end != &word.back()) return std::nullopt;
  if (type.kind == Type::Kind::array && index >= type.length) return std::nullopt;
  return index;
}

void list_paths(const Type& type, const std::string& path, std::string& list) {
  if (type.parts.empty()) list += (list.empty() ? "" : ", ") + path;
  for (const Type& part : type.parts) {
    list_paths(part,
               path +
                   (has_elements(type) ? "[0]"
                    : path.empty()     ? ""
                                       : ".") +
                   part.name,
               list);
  }
}

}  // namespace

std::optional<Field> EventType::find_field(std::string_view path) const {
  Field field;
  field.event_type_ = this;
  field.type_ = &fields;
  const auto add_step = [&](const Type& type, std::optional<std::size_t> part) {
    field.steps_.push_back({std::exchange(field.offset_, 0), &type, part});
  };

  const std::string dotted = '.' + std::string{path};
  for (std::string_view rest = dotted; !rest.empty();) {
    const Type& outer = *field.type_;
    const std::optional<std::size_t> part = take_part(outer, rest);
    if (!part) return std::nullopt;
    field.type_ = &outer.parts[has_elements(outer) ? 0 : *part];

    if (outer.kind == Type::Kind::structure) {
      for (const Type* before = outer.parts.data(); before != field.type_; ++before) {
        if (before->bytes == Type::varies) {
          add_step(*before, std::nullopt);
        } else {
          field.offset_ += before->bytes;
        }
      }
    } else if (outer.bytes != Type::varies) {
      field.offset_ += *part * field.type_->bytes;
    } else {
      add_step(outer, part);
    }
  }
  return field;
}

Field EventType::field(std::string_view path) const {
  if (std::optional<Field> found = find_field(path)) return std::move(*found);
  std::string paths;
  list_paths(fields, "", paths);
  detail::fail(Errc::invalid_argument, "the event ", name, " has no field `", path,
               paths.empty() ? "`, nor any other" : "`; its fields are: ", paths);
}

[[gnu::noinline]] const char* Field::walk(const char* fields) const {
  const char* at = fields;
  for (const auto& [offset, type, part] : steps_) {
    at += offset;
    if (!part) {
      at = detail::end_of(*type, at);
      continue;
    }
    const detail::Parts parts{*type, at};
    at = parts.begin();
    if (type->kind == Type::Kind::variant) {
      if (&parts.type(0) != &type->parts[*part]) return nullptr;
    } else {
      if (*part >= parts.count()) return nullptr;
      for (std::size_t i = 0; i < *part; ++i) at = detail::end_of(parts.type(i), at);
    }
  }
  return at + offset_;
}

}  // namespace perdure::replay
