#include "replay/trace/event_layout.hpp"

#include <fmt/core.h>

#include <utility>

#include "schema/text.hpp"

namespace perdure::detail {
namespace {

void pass_over(const FieldType& type, FieldPosition& position) {
  if (type.kind == FieldType::Kind::string) {
    position.before_strings.push_back(std::exchange(position.offset, 0));
  } else {
    position.offset += type.bytes;
  }
}

}  // namespace

std::string EventField::text(const char* fields) const {
  if (is_string()) return std::string{string(fields)};
  const std::uint64_t value = integer(fields);
  if (is_signed()) return std::to_string(static_cast<std::int64_t>(value));
  if (type().kind == FieldType::Kind::hex_integer) return fmt::format("{:#x}", value);
  const std::string* label = type().label_of(value);
  return label != nullptr ? *label : std::to_string(value);
}

EventLayout::EventLayout(const EventDescription& description) : description_(&description) {
  for (const FieldDescription& field : description.fields) pass_over(field.type, end_);
}

EventField EventLayout::field(std::string_view name) const {
  FieldPosition position;
  std::string names;
  for (const FieldDescription& field : description_->fields) {
    if (field.name == name) return {field, std::move(position)};
    pass_over(field.type, position);
    names += (names.empty() ? "" : ", ") + field.name;
  }
  fail(Errc::invalid_argument, "the event ", description_->name, " has no field `", name,
       "`; its fields are: ", names);
}

}  // namespace perdure::detail
