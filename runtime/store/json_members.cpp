#include "runtime/store/json_members.hpp"

#include <nlohmann/json.hpp>
#include <perdure/task_info.hpp>

#include <charconv>

#include "runtime/store/json_skipper.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

/// A payload may lie in an entry's wrapping, and that in a line of a history.
constexpr std::size_t max_json_depth = max_payload_depth + 2;
constexpr std::size_t max_json_members = 1024;

/// Says where a text stops being JSON, and keeps none of its values.
struct JsonErrorFinder : JsonSkipper {
  bool parse_error(std::size_t column, const std::string&, const Json::exception& error) override {
    if (dynamic_cast<const Json::out_of_range*>(&error) != nullptr) {
      fail(Errc::corrupt, "it has a number that is out of range");
    }
    fail(Errc::corrupt, "it stops being JSON in column ", column);
  }
};

template <class Number>
Number whole_number(std::string_view json, std::string_view name) {
  Number number{};
  const auto parsed = std::from_chars(json.begin(), json.end(), number);
  if (parsed.ec != std::errc{} || parsed.ptr != json.end()) {
    fail(Errc::corrupt, '"', name, "\" is missing, or is not a whole number in range");
  }
  return number;
}

}  // namespace

bool nests_deeper_than(std::size_t most, std::string_view json) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      if (++depth > most) return true;
    } else if ((c == ']' || c == '}') && depth != 0) {
      --depth;
    }
  }
  return false;
}

void check_json(std::string_view text) {
  // The parser takes a zero byte for the end.
  if (const auto zero = text.find('\0'); zero != std::string_view::npos) {
    fail(Errc::corrupt, "it has a zero byte in column ", zero + 1);
  }
  if (nests_deeper_than(max_json_depth, text)) {
    fail(Errc::corrupt, "it nests more than ", max_json_depth, " deep");
  }
  JsonErrorFinder finder;
  nlohmann::json::sax_parse(text, &finder);
}

JsonMembers::JsonMembers(std::string_view object) {
  check_json(object);
  if (!without_blanks(object).starts_with('{')) fail(Errc::corrupt, "it is not a JSON object");

  std::size_t depth = 0;
  std::size_t start = object.find('{') + 1;
  std::size_t colon = 0;
  for (std::size_t i = start; i < object.size(); ++i) {
    const char c = object[i];
    if (c == '"') {
      for (++i; object[i] != '"'; ++i) i += object[i] == '\\' ? 1 : 0;
    } else if (c == '[' || c == '{') {
      ++depth;
    } else if (depth != 0) {
      depth -= c == ']' || c == '}' ? 1 : 0;
    } else if (c == ':') {
      colon = i;
    } else if ((c == ',' || c == '}') && colon != 0) {
      const std::string_view name = without_blanks(object.substr(start, colon - start));
      const std::string_view value = without_blanks(object.substr(colon + 1, i - colon - 1));
      if (!members_.emplace(nlohmann::json::parse(name).get<std::string>(), value).second) {
        fail(Errc::corrupt, "it has ", name.substr(0, 100), " twice");
      }
      if (members_.size() > max_json_members) {
        fail(Errc::corrupt, "it has more than ", max_json_members, " members");
      }
      start = i + 1;
    }
  }
}

std::string_view JsonMembers::json(std::string_view name) const {
  const auto found = members_.find(name);
  return found != members_.end() ? found->second : std::string_view{};
}

std::string JsonMembers::text(std::string_view name) const {
  const std::string_view value = json(name);
  if (!value.starts_with('"')) fail(Errc::corrupt, '"', name, "\" is missing, or is not a string");
  return nlohmann::json::parse(value).get<std::string>();
}

std::uint64_t JsonMembers::count(std::string_view name) const {
  return whole_number<std::uint64_t>(json(name), name);
}

std::int64_t JsonMembers::integer(std::string_view name) const {
  return whole_number<std::int64_t>(json(name), name);
}

}  // namespace perdure::detail
