#pragma once

// How a payload holds Protobuf messages. Each is its JSON form, for people and for other types to
// read, with one more member for the same message to be read from:
//
//   {"@protobuf":"shop.Order:COIJ","cents":1250}
//
// That member has the type's name and the wire form in base64. A JSON form that is not an object,
// or has one of these two members itself, is the member "@value". Nothing here needs a descriptor.

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace perdure::detail {

inline constexpr std::string_view wire_member = "@protobuf";

struct MessageWire {
  std::string type;
  std::string bytes;
};

[[nodiscard]] nlohmann::json store_message(const MessageWire& wire, nlohmann::json form);
[[nodiscard]] bool is_stored_message(const nlohmann::json& json);
/// Of a stored message. Throws `Errc::invalid_argument` if it is damaged.
[[nodiscard]] MessageWire wire_of(const nlohmann::json& stored);

/// Leaves only the JSON form of each message in `json`. One whose form shows nothing of its bytes
/// stays as it is.
void drop_wires(nlohmann::json& json);
/// Leaves only the wire form's member.
void drop_json_forms(nlohmann::json& json);

/// A payload with each message as its JSON form alone, which is how people see and type it.
[[nodiscard]] std::string plain_json(std::string_view payload);

/// What payloads are compared by.
struct PayloadForms {
  /// As `plain_json`.
  std::string plain;
  /// With each message as its bytes alone, which no renaming changes. Empty if it has no message.
  std::string wire;
};

[[nodiscard]] PayloadForms forms_of(std::string_view payload);
/// Whether their `wire` forms are the same text, or if either has none, their `plain` ones.
[[nodiscard]] bool same_payload(std::string_view one, std::string_view other);

}  // namespace perdure::detail
