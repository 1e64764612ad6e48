#include "runtime/store/history.hpp"

#include <tuple>

#include "runtime/store/json_members.hpp"
#include "runtime/store/payload.hpp"
#include "schema/base/assert.hpp"
#include "schema/base/text.hpp"
#include "tests/fuzz/targets/attempt.hpp"
#include "tests/fuzz/targets/targets.hpp"
#include "tests/support/files.hpp"

namespace perdure::fuzz {
namespace {

using detail::History;

History parse_history(std::string_view text) {
  static const test::TempDir folder;
  test::write_file(folder / "history", text);
  return detail::read_history(folder / "history");
}

/// As the format allows, and as the exporter does not: members in another order, a byte-order mark,
/// CRLF and blank lines.
std::string respelled(const History& history) {
  using detail::concat;
  using detail::json_string;
  const auto start = [](const char* name, const std::string& json) {
    return json.empty() ? "{" : concat("{\"", name, "\" : ", json, " ,");
  };
  std::string text =
      concat("\xEF\xBB\xBF", start("input", history.input), R"("first_sequence":)",
             history.first_sequence, R"(,"name":)", json_string(history.name), R"(,"id":)",
             json_string(history.id), R"(,"version":1,"format":"perdure-history"})", "\r\n\r\n");
  for (const detail::Entry& entry : history.entries) {
    text += concat(start("payload", entry.payload), R"("name":)", json_string(entry.name),
                   R"(,"at_us":)", entry.at.time_since_epoch().count(), R"(,"sequence":)",
                   entry.sequence, R"(,"kind":")", to_string(entry.kind), R"(","position":)",
                   entry.position, "}\r\n");
  }
  return concat(text, start("result", history.result), R"("status":")", to_string(history.status),
                R"(","entries":)", history.entries.size(), R"(,"end":true})");
}

auto members_of(const History& history) {
  return std::tie(history.id, history.name, history.status, history.input, history.first_sequence,
                  history.entries, history.result);
}

void check_value(const std::string& json) {
  if (json.empty()) return;
  detail::check_json(json);
  if (const auto canonical = attempt([&] { return detail::canonical_json(json); })) {
    PERDURE_ASSERT(detail::canonical_json(*canonical) == *canonical, json, " has two spellings");
  }
  if (const auto failure = attempt([&] { return detail::Failure::from_json(json).to_json(); })) {
    PERDURE_ASSERT(detail::Failure::from_json(*failure).to_json() == *failure, "the failure ", json,
                   " changes when it is written and read");
  }
}

}  // namespace

bool history(std::string_view input) {
  const auto parsed = attempt([&] { return parse_history(input); });
  if (!parsed) return false;
  const History again = parse_history(respelled(*parsed));
  PERDURE_ASSERT(members_of(again) == members_of(*parsed), "another spelling reads differently");

  check_value(parsed->input);
  check_value(parsed->result);
  for (const detail::Entry& entry : parsed->entries) check_value(entry.payload);
  return true;
}

}  // namespace perdure::fuzz
