#pragma once

#include <perdure/detail/value_traits.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace perdure::detail {

struct FieldValue;

/// Writes values as a JSON array for people to read, and stops within one that gets long.
class Excerpt {
 public:
  static constexpr std::size_t max_bytes = 512;

  /// A hidden one has no room for anything.
  explicit Excerpt(bool is_hidden) : is_hidden_(is_hidden) {}

  /// A number, or other text that is JSON already.
  void add_token(std::string_view token);
  void add_real(double value);
  void add_text(std::string_view text);
  void add_json(const Json& json);
  /// It must be on the process heap.
  void add_message(const google::protobuf::Message& message);
  void open(char bracket);
  void close(char bracket);

  [[nodiscard]] bool is_full() const { return is_hidden_ || text_.size() - start_ > max_bytes; }

  /// If the value was too long, it becomes a string with its beginning.
  void end_value();
  /// Empty if there was no value.
  [[nodiscard]] std::string finish() &&;

 private:
  void add_name(std::string_view name);
  void add_field(const FieldValue& value);

  bool is_hidden_;
  /// Each value ends with a comma.
  std::string text_ = "[";
  /// Of the present value.
  std::size_t start_ = 1;
};

}  // namespace perdure::detail
