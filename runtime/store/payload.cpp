#include "runtime/store/payload.hpp"

#include <nlohmann/json.hpp>
#include <perdure/task_info.hpp>

#include <algorithm>
#include <set>
#include <sstream>
#include <vector>

#include "runtime/store/json_members.hpp"
#include "runtime/store/json_skipper.hpp"
#include "schema/base/text.hpp"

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
  if (!submission.options.queue_key.empty())
    check_name(submission.options.queue_key, "a task's key");
}

void check_signal(const Signal& signal) {
  check_name(signal.id, "a task's id");
  check_name(signal.name, "a signal's name");
  if (!signal.idempotency_key.empty()) check_name(signal.idempotency_key, "an idempotency key");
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
  if (json.size() > max_payload_depth && nests_deeper_than(max_payload_depth, json)) {
    fail(Errc::limit_exceeded, "its JSON nests more than ", max_payload_depth, " deep");
  }
}

namespace {

/// Where the first `length` bytes end, in the parser's own words.
std::string place_after(std::string_view text, std::size_t length) {
  const std::string_view before = text.substr(0, length);
  return concat("line ", std::ranges::count(before, '\n') + 1, ", column ",
                before.size() - (before.rfind('\n') + 1));
}

/// Finds the faults for which the parser has no position, or no error.
class TypedJsonCheck : public JsonSkipper {
 public:
  explicit TypedJsonCheck(std::string_view text) : text_(text), in_(std::string{text}) {}
  void run() { Json::sax_parse(in_, this); }

  bool start_object(std::size_t) override {
    names_.emplace_back();
    return true;
  }
  bool end_object() override {
    names_.pop_back();
    return true;
  }
  bool key(std::string& name) override {
    if (names_.back().insert(name).second) return true;
    fail(Errc::invalid_argument, "its JSON is ambiguous: an object has a second member ",
         json_string(name.substr(0, max_name_bytes)), " at ", place());
  }
  bool parse_error(std::size_t, const std::string&, const Json::exception& error) override {
    const bool lacks_place = dynamic_cast<const Json::out_of_range*>(&error) != nullptr;
    fail(Errc::invalid_argument,
         "it is not JSON: ", lacks_place ? concat("parse error at ", place(), ": ") : "",
         json_error_text(error.what()));
  }

 private:
  std::string place() {
    const auto unread = std::max<std::streamsize>(in_.rdbuf()->in_avail(), 0);
    return place_after(text_, text_.size() - static_cast<std::size_t>(unread));
  }

  std::string_view text_;
  std::istringstream in_;
  /// The members so far of each object that is open.
  std::vector<std::set<std::string>> names_;
};

}  // namespace

std::string canonical_json(std::string_view text) {
  check_payload(text);
  // The parser would take it for the end.
  if (const auto zero = text.find('\0'); zero != std::string_view::npos) {
    fail(Errc::invalid_argument, "it is not JSON: there is a zero byte at ",
         place_after(text, zero + 1), ", as in UTF-16; save it as UTF-8");
  }
  TypedJsonCheck{text}.run();
  return nlohmann::json::parse(text).dump();
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace perdure::detail
