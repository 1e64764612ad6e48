#pragma once

#include <nlohmann/json.hpp>

#include <string>

namespace perdure::detail {

/// The base of a handler for `sax_parse`, which passes over all that the handler leaves to it.
struct JsonSkipper : nlohmann::json_sax<nlohmann::json> {
  using Json = nlohmann::json;

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(Json::number_integer_t) override { return true; }
  bool number_unsigned(Json::number_unsigned_t) override { return true; }
  bool number_float(Json::number_float_t, const std::string&) override { return true; }
  bool string(std::string&) override { return true; }
  bool binary(Json::binary_t&) override { return true; }
  bool start_object(std::size_t) override { return true; }
  bool key(std::string&) override { return true; }
  bool end_object() override { return true; }
  bool start_array(std::size_t) override { return true; }
  bool end_array() override { return true; }
};

}  // namespace perdure::detail
