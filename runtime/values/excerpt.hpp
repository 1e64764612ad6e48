#pragma once

#include <perdure/detail/value_traits.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace perdure::detail {

struct FieldValue;

/// Writes one value as JSON for people to read, and stops when that gets long.
class Excerpt {
 public:
  static constexpr std::size_t max_bytes = 512;

  /// A number, or other text that is JSON already.
  void add_token(std::string_view token);
  void add_real(double value);
  void add_text(std::string_view text);
  void add_json(const Json& json);
  /// It must be on the process heap.
  void add_message(const google::protobuf::Message& message);
  void open(char bracket);
  void close(char bracket);

  [[nodiscard]] bool is_full() const { return text_.size() > max_bytes; }

  /// The value, or if it is too long, a JSON string with its beginning. Begins anew.
  [[nodiscard]] std::string take();

 private:
  void add_name(std::string_view name);
  void add_field(const FieldValue& value);

  /// Each value ends with a comma.
  std::string text_;
};

}  // namespace perdure::detail
