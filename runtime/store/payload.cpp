#include "runtime/store/payload.hpp"

#include <nlohmann/json.hpp>
#include <perdure/task_info.hpp>

#include "schema/text.hpp"

namespace perdure::detail {

void check_name(std::string_view name, std::string_view what) {
  if (name.size() > max_name_bytes) {
    fail(Errc::limit_exceeded, what, " has ", name.size(), " bytes, and the limit is ",
         max_name_bytes);
  }
  if (name.empty()) fail(Errc::invalid_argument, what, " is empty");
  if (name.find('\0') != std::string_view::npos) {
    fail(Errc::invalid_argument, what, " has a zero byte");
  }
  try {
    nlohmann::json(name).dump();
  } catch (const nlohmann::json::type_error&) {
    fail(Errc::invalid_argument, what, " is not UTF-8");
  }
}

void check_submission(const Submission& submission) {
  check_name(submission.id, "a task's id");
  check_name(submission.name, "a task's name");
  check_name(submission.options.queue, "a queue's name");
  if (!submission.options.key.empty()) check_name(submission.options.key, "a task's key");
}

std::string_view json_error_text(std::string_view what) {
  constexpr std::size_t shown_bytes = 300;
  return what.substr(what.find("] ") + 2, shown_bytes);
}

void check_payload(std::string_view json) {
  if (json.size() > max_payload_bytes) {
    fail(Errc::limit_exceeded, "its JSON has ", json.size(), " bytes, and the limit is ",
         max_payload_bytes, "; keep large data elsewhere, and pass its location");
  }
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      if (++depth > max_payload_depth) {
        fail(Errc::limit_exceeded, "its JSON nests more than ", max_payload_depth, " deep");
      }
    } else if ((c == ']' || c == '}') && depth != 0) {
      --depth;
    }
  }
}

std::string canonical_json(std::string_view text) {
  check_payload(text);
  // The parser would take it for the end.
  if (const auto zero = text.find('\0'); zero != std::string_view::npos) {
    fail(Errc::invalid_argument, "it is not JSON: byte ", zero + 1,
         " is zero, as in UTF-16; save it as UTF-8");
  }
  try {
    return nlohmann::json::parse(text).dump();
  } catch (const nlohmann::json::exception& error) {
    fail(Errc::invalid_argument, "it is not JSON: ", json_error_text(error.what()));
  }
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace perdure::detail
