#include <perdure/detail/codec.hpp>

#include <algorithm>
#include <cmath>

#include "runtime/memory/context.hpp"
#include "runtime/store/payload.hpp"
#include "runtime/store/stored_messages.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

void require_writable(const Json& json, std::size_t depth) {
  if (json.is_number_float() && !std::isfinite(json.get<double>())) {
    fail(Errc::invalid_argument, "it holds ", json.get<double>(), ", which JSON cannot");
  }
  if (json.is_binary()) fail(Errc::invalid_argument, "it holds a binary value, which JSON cannot");
  if (!json.is_structured()) return;
  if (depth == max_payload_depth) {
    fail(Errc::limit_exceeded, "its JSON nests more than ", max_payload_depth, " deep");
  }
  for (const Json& part : json) require_writable(part, depth + 1);
}

}  // namespace

std::string dump_json(const Json& json) {
  require_writable(json, 0);
  try {
    std::string text = json.dump();
    if (text.size() > max_payload_bytes && text.find(wire_member) != std::string::npos) {
      Json smaller = json;
      drop_json_forms(smaller);
      text = smaller.dump();
    }
    if (text.size() > max_payload_bytes) check_payload(text);
    return text;
  } catch (const Json::type_error&) {
    fail(Errc::invalid_argument,
         "it holds a string that is not UTF-8; keep bytes in a Protobuf `bytes` field, or as "
         "base64");
  }
}

std::string dump_if_it_fits(const Json& json) {
  try {
    return dump_json(json);
  } catch (const Error& error) {
    if (error.code() != Errc::limit_exceeded) throw;
    return {};
  }
}

Json parse_json(std::string_view text) {
  // Copying or printing a value takes stack for each level, and a store may be damaged.
  check_payload(text);
  const ProcessHeapScope process_heap;
  return Json::parse(text);
}

bool has_stored_messages(const Json& json) {
  return is_stored_message(json) ||
         (json.is_array() && std::ranges::any_of(json, is_stored_message));
}

Json without_stored_messages(const Json& json) {
  const ProcessHeapScope process_heap;
  Json plain = json;
  drop_wires(plain);
  if (has_stored_messages(plain)) {
    fail(Errc::invalid_argument,
         "it is a Protobuf message that was stored with no JSON form, and can be read only as a "
         "message");
  }
  return plain;
}

Json unlike_stored_messages(Json json) {
  if (has_stored_messages(json)) {
    fail(Errc::invalid_argument, "it has the member \"", wire_member,
         "\", which is reserved for Protobuf messages");
  }
  return json;
}

void require_array(const Json& json, std::size_t size) {
  if (size == 0 && !json.is_null()) fail(Errc::invalid_argument, "it takes no arguments");
  if (size != 0 && (!json.is_array() || json.size() != size)) {
    fail(Errc::invalid_argument, "it takes ", size, " arguments, which in JSON are an array");
  }
}

void fail_conversion(const Json::exception& error) {
  fail(Errc::invalid_argument, json_error_text(error.what()));
}

}  // namespace perdure::detail
