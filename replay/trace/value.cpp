#include <fmt/core.h>
#include <perdure/trace_values.hpp>

#include "replay/trace/encoding.hpp"
#include "schema/base/text.hpp"
#include "schema/base/unaligned.hpp"

namespace perdure::replay {
namespace {

/// The texts of `items`, with commas between them.
template <class Items, class ToText>
std::string comma_separated(const Items& items, const ToText& to_text) {
  std::string list;
  for (const auto& item : items) list += (&item == &items.front() ? "" : ", ") + to_text(item);
  return list;
}

std::string part_text(const Value& part) {
  std::string text = part.type().name.empty() ? "" : part.type().name + '=';
  if (part.type().kind != Type::Kind::string) return text + part.text();
  text += '"';
  for (const char letter : part.as_string()) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter;
  }
  return text + '"';
}

}  // namespace

std::string Type::text() const {
  const auto member_text = [](const Type& part) { return part.name + ": " + part.text(); };
  switch (kind) {
    case Kind::integer:
      return fmt::format("{}{}", is_signed ? 'i' : 'u', 8 * bytes);
    case Kind::enumeration:
      return "enum(" + comma_separated(labels, [](const Label& each) { return each.name; }) + ')';
    case Kind::real:
      return fmt::format("f{}", 8 * bytes);
    case Kind::string:
      return "string";
    case Kind::array:
      return fmt::format("{}[{}]", parts.front().text(), length);
    case Kind::sequence:
      return parts.front().text() + "[]";
    case Kind::variant:
      return "variant{" + comma_separated(parts, member_text) + '}';
    case Kind::structure:
      break;
  }
  return '{' + comma_separated(parts, member_text) + '}';
}

[[gnu::noinline]] double Value::as_double() const {
  if (type_->kind == Type::Kind::real) {
    return type_->bytes == sizeof(float) ? detail::load_unaligned<float>(data_)
                                         : detail::load_unaligned<double>(data_);
  }
  if (!type_->is_integral()) refuse("a number");
  return type_->is_signed ? static_cast<double>(as_int()) : static_cast<double>(as_uint());
}

std::string_view Value::label() const {
  for (const auto& [name, first, last] : type_->labels) {
    // Distances from `first` compare alike for signed and unsigned values.
    if (as_uint() - first <= last - first) return name;
  }
  return {};
}

std::vector<Value> Value::parts() const {
  std::vector<Value> values;
  if (type_->kind <= Type::Kind::string) return values;
  const detail::Parts all{*type_, data_};
  values.reserve(all.count());
  const char* at = all.begin();
  for (std::size_t i = 0; i < all.count(); ++i) {
    values.push_back({all.type(i), at});
    at = detail::end_of(all.type(i), at);
  }
  return values;
}

std::string Value::text() const {
  switch (type_->kind) {
    case Type::Kind::integer:
    case Type::Kind::enumeration:
      if (const std::string_view name = label(); !name.empty()) return std::string{name};
      if (is_negative()) return std::to_string(as_int());
      return type_->is_hex ? fmt::format("{:#x}", as_uint()) : std::to_string(as_uint());
    case Type::Kind::real:
      return type_->bytes == sizeof(float)
                 ? fmt::format("{}", detail::load_unaligned<float>(data_))
                 : fmt::format("{}", detail::load_unaligned<double>(data_));
    case Type::Kind::string:
      return data_;
    case Type::Kind::array:
    case Type::Kind::sequence:
      return '[' + comma_separated(parts(), part_text) + ']';
    case Type::Kind::structure:
    case Type::Kind::variant:
      break;
  }
  return '{' + comma_separated(parts(), part_text) + '}';
}

[[gnu::noinline]] void Value::refuse(const char* wanted) const {
  detail::fail(Errc::invalid_argument, "cannot read ",
               type_->name.empty() ? "the value" : '`' + type_->name + '`', " as ", wanted,
               ": its type is ", type_->text());
}

}  // namespace perdure::replay
