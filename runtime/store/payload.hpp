#pragma once

// The checks that everything passes on its way into a store.

#include <string>
#include <string_view>

#include "runtime/store/batch.hpp"

namespace perdure::detail {

/// Throws `Errc::invalid_argument` or `limit_exceeded` unless `name` is as `max_name_bytes` says.
/// `what` is as in "a task's id".
void check_name(std::string_view name, std::string_view what);

/// The same for its id, name, queue and key.
void check_submission(const Submission& submission);
void check_signal(const Signal& signal);

/// Throws `Errc::limit_exceeded` past `max_payload_bytes` or `max_payload_depth`.
void check_payload(std::string_view json);

/// JSON as people type or save it, in the one spelling that perdure gives that value. Throws
/// `Errc::invalid_argument` with the line and column, or `limit_exceeded`.
std::string canonical_json(std::string_view text);

/// The message of a nlohmann/json exception, without its code, and cut short.
std::string_view json_error_text(std::string_view what);

/// `text` as a JSON string, with U+FFFD for bytes that are not UTF-8.
std::string json_string(std::string_view text);

}  // namespace perdure::detail
