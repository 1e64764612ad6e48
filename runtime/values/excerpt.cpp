#include "runtime/values/excerpt.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <vector>

#include "runtime/store/payload.hpp"
#include "runtime/values/field_value.hpp"

namespace perdure::detail {

void Excerpt::add_token(std::string_view token) {
  if (!is_full()) text_.append(token) += ',';
}

void Excerpt::add_real(double value) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
  const std::string_view token{digits.data(), end};
  if (!std::isfinite(value)) return add_text(token);
  add_token(token);
}

void Excerpt::add_text(std::string_view text) {
  if (!is_full()) add_token(json_string(text.substr(0, max_bytes)));
}

void Excerpt::add_name(std::string_view name) {
  add_text(name);
  if (!is_full()) text_.back() = ':';
}

void Excerpt::open(char bracket) {
  if (!is_full()) text_ += bracket;
}

void Excerpt::close(char bracket) {
  if (is_full()) return;
  if (text_.back() == ',') text_.pop_back();
  (text_ += bracket) += ',';
}

void Excerpt::add_json(const Json& json) {
  if (json.is_string()) return add_text(json.get_ref<const std::string&>());
  if (json.is_number_float()) return add_real(json.get<double>());
  if (json.is_number_unsigned()) return add_token(std::to_string(json.get<std::uint64_t>()));
  if (json.is_number_integer()) return add_token(std::to_string(json.get<std::int64_t>()));
  if (json.is_boolean()) return add_token(json.get<bool>() ? "true" : "false");
  if (json.is_binary()) return add_text("(bytes)");
  if (!json.is_structured()) return add_token("null");
  open(json.is_object() ? '{' : '[');
  for (auto part = json.begin(); part != json.end() && !is_full(); ++part) {
    if (json.is_object()) add_name(part.key());
    add_json(*part);
  }
  close(json.is_object() ? '}' : ']');
}

void Excerpt::add_field(const FieldValue& value) {
  value.visit([&]<class T>(const T& content) {
    if constexpr (std::is_same_v<T, google::protobuf::Message>) {
      add_message(content);
    } else if constexpr (std::is_same_v<T, std::string>) {
      add_text(content);
    } else {
      const auto* names = value.field.enum_type();
      const auto* name =
          names != nullptr ? names->FindValueByNumber(static_cast<int>(content)) : nullptr;
      if (name != nullptr) return add_text(name->name());
      add_json(content);
    }
  });
}

void Excerpt::add_message(const google::protobuf::Message& message) {
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  open('{');
  for (const auto* field : fields) {
    if (is_full()) return;
    add_name(field->json_name());
    if (!field->is_repeated()) {
      add_field({message, *field});
      continue;
    }
    open('[');
    const int size = message.GetReflection()->FieldSize(message, field);
    for (int index = 0; index < size && !is_full(); ++index) add_field({message, *field, index});
    close(']');
  }
  close('}');
}

void Excerpt::end_value() {
  if (is_full() && !is_hidden_) {
    const std::string beginning = text_.substr(start_, max_bytes) + "...";
    text_.resize(start_);
    (text_ += json_string(beginning)) += ',';
  }
  start_ = text_.size();
}

std::string Excerpt::finish() && {
  if (text_.size() == 1) return {};
  text_.back() = ']';
  return std::move(text_);
}

}  // namespace perdure::detail
