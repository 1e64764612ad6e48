#include "runtime/store/stored_messages.hpp"

#include <google/protobuf/stubs/strutil.h>
#include <perdure/task_info.hpp>

#include <utility>

#include "runtime/store/json_members.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

constexpr std::string_view value_member = "@value";

template <class Change>
void change_messages(nlohmann::json& json, const Change& change) {
  if (is_stored_message(json)) {
    change(json);
  } else if (json.is_structured()) {
    for (nlohmann::json& part : json) change_messages(part, change);
  }
}

/// Nothing for a payload that has no message, or is damaged.
std::optional<nlohmann::json> parse_with_messages(std::string_view payload) {
  if (payload.find(wire_member) == std::string_view::npos) return std::nullopt;
  if (nests_deeper_than(max_payload_depth + 2, payload)) return std::nullopt;
  auto json = nlohmann::json::parse(payload, nullptr, false);
  bool has_message = false;
  change_messages(json, [&](nlohmann::json&) { has_message = true; });
  return has_message ? std::optional{std::move(json)} : std::nullopt;
}

}  // namespace

nlohmann::json store_message(const MessageWire& wire, nlohmann::json form) {
  if (!form.is_object() || form.contains(wire_member) || form.contains(value_member)) {
    nlohmann::json value = std::exchange(form, nlohmann::json::object());
    form[value_member] = std::move(value);
  }
  std::string base64;
  google::protobuf::Base64Escape(wire.bytes, &base64);
  form[wire_member] = wire.type + ':' + base64;
  return form;
}

bool is_stored_message(const nlohmann::json& json) {
  const auto member = json.find(wire_member);
  return member != json.end() && member->is_string();
}

MessageWire wire_of(const nlohmann::json& stored) {
  const auto& text = stored.at(wire_member).get_ref<const std::string&>();
  const std::size_t colon = text.find(':');
  MessageWire wire{text.substr(0, colon), {}};
  if (colon == std::string::npos ||
      !google::protobuf::Base64Unescape(text.substr(colon + 1), &wire.bytes)) {
    fail(Errc::invalid_argument, "its member \"", wire_member,
         "\" is not a type's name, a colon and base64");
  }
  return wire;
}

void drop_wires(nlohmann::json& json) {
  change_messages(json, [](nlohmann::json& message) {
    if (message.contains(value_member)) {
      message = nlohmann::json(std::move(message[value_member]));
    } else if (message.size() > 1 || message[wire_member].get<std::string>().ends_with(':')) {
      message.erase(wire_member);
    }
  });
}

void drop_json_forms(nlohmann::json& json) {
  change_messages(json, [](nlohmann::json& message) {
    nlohmann::json wire = std::move(message[wire_member]);
    message.clear();
    message[wire_member] = std::move(wire);
  });
}

std::string plain_json(std::string_view payload) {
  std::optional<nlohmann::json> json = parse_with_messages(payload);
  if (!json) return std::string{payload};
  drop_wires(*json);
  return json->dump();
}

PayloadForms forms_of(std::string_view payload) {
  std::optional<nlohmann::json> json = parse_with_messages(payload);
  if (!json) return {std::string{payload}, {}};
  nlohmann::json wire = *json;
  change_messages(wire, [](nlohmann::json& message) {
    const std::string text = message[wire_member];
    message = text.substr(text.find(':') + 1);
  });
  drop_wires(*json);
  return {json->dump(), wire.dump()};
}

bool same_payload(std::string_view one, std::string_view other) {
  if (one == other) return true;
  const PayloadForms first = forms_of(one);
  const PayloadForms second = forms_of(other);
  return first.wire.empty() || second.wire.empty() ? first.plain == second.plain
                                                   : first.wire == second.wire;
}

}  // namespace perdure::detail
