#pragma once

#include <string>

namespace perdure::detail {

/// The `format_version` of all the JSON that the command prints.
inline constexpr int json_version = 1;

/// A nlohmann/json value in ASCII, which cannot steer a terminal and suits any client encoding.
/// Bytes that are not UTF-8 become U+FFFD. Without an indent it is one line.
template <class Json>
[[nodiscard]] std::string ascii_json(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

}  // namespace perdure::detail
