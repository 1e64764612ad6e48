#include "runtime/store/sql_constants.hpp"

#include <algorithm>
#include <optional>

#include "runtime/store/history.hpp"
#include "schema/base/assert.hpp"

namespace perdure::detail {

namespace {

std::optional<int> constant_named(std::string_view type, std::string_view name) {
  if (type == "TaskStatus") {
    if (const auto status = task_status_named(name)) return static_cast<int>(*status);
  } else if (type == "EntryKind") {
    if (const auto kind = entry_kind_named(name)) return static_cast<int>(*kind);
  } else if (type == "Message::Kind") {
    if (name == "signal") return static_cast<int>(Message::Kind::signal);
    if (name == "child_succeeded") return static_cast<int>(Message::Kind::child_succeeded);
    if (name == "child_failed") return static_cast<int>(Message::Kind::child_failed);
  } else if (type == "Control::Action" && name == "cancel") {
    return static_cast<int>(Control::Action::cancel);
  }
  return std::nullopt;
}

}  // namespace

std::string with_constants(std::string_view sql) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_:";
  std::string text;
  for (std::size_t at = sql.find('@'); at != std::string_view::npos; at = sql.find('@')) {
    const std::size_t end = std::min(sql.find_first_not_of(letters, at + 1), sql.size());
    const std::string_view name = sql.substr(at + 1, end - at - 1);
    if (const std::size_t colons = name.rfind("::"); colons != std::string_view::npos) {
      const auto number = constant_named(name.substr(0, colons), name.substr(colons + 2));
      // The database would notice only when that line first runs.
      PERDURE_ASSERT(number, "SQL names the unknown constant ", name);
      text.append(sql.substr(0, at)).append(std::to_string(*number));
    } else {
      text.append(sql.substr(0, end));
    }
    sql.remove_prefix(end);
  }
  return text.append(sql);
}

}  // namespace perdure::detail
