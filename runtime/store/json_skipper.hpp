#pragma once

#include <nlohmann/json.hpp>

#include <string>

namespace perdure::detail {

/// The base of a handler for `sax_parse`, which passes over all that the handler leaves to it.
struct JsonSkipper {
  using Json = nlohmann::json;

  static bool null() { return true; }
  static bool boolean(bool) { return true; }
  static bool number_integer(Json::number_integer_t) { return true; }
  static bool number_unsigned(Json::number_unsigned_t) { return true; }
  static bool number_float(Json::number_float_t, const std::string&) { return true; }
  static bool string(std::string&) { return true; }
  static bool binary(Json::binary_t&) { return true; }
  static bool start_object(std::size_t) { return true; }
  static bool key(std::string&) { return true; }
  static bool end_object() { return true; }
  static bool start_array(std::size_t) { return true; }
  static bool end_array() { return true; }
};

}  // namespace perdure::detail
