#include "runtime/store/entry.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

constexpr std::pair<EntryKind, std::string_view> entry_kinds[] = {
    {EntryKind::step, "step"},
    {EntryKind::timer, "timer"},
    {EntryKind::receive, "receive"},
    {EntryKind::spawn, "spawn"},
    {EntryKind::detach, "detach"},
    {EntryKind::value, "value"},
    {EntryKind::patch, "patch"},
    {EntryKind::log, "log"},
    {EntryKind::step_succeeded, "step_succeeded"},
    {EntryKind::step_failed, "step_failed"},
    {EntryKind::attempt_failed, "attempt_failed"},
    {EntryKind::step_revived, "step_revived"},
    {EntryKind::timer_fired, "timer_fired"},
    {EntryKind::signal, "signal"},
    {EntryKind::signal_rejected, "signal_rejected"},
    {EntryKind::child_succeeded, "child_succeeded"},
    {EntryKind::child_failed, "child_failed"},
    {EntryKind::cancelled, "cancelled"}};

constexpr std::pair<Errc, std::string_view> failure_codes[] = {
    {Errc::step_failed, "step_failed"},
    {Errc::task_failed, "task_failed"},
    {Errc::cancelled, "cancelled"},
    {Errc::diverged, "diverged"},
    {Errc::crashed, "crashed"},
    {Errc::unknown_task, "unknown_task"},
    {Errc::conflict, "conflict"},
    {Errc::snapshot_refused, "snapshot_refused"},
    {Errc::invalid_argument, "invalid_argument"}};

template <class Enum, std::size_t count>
std::string_view name_in(const std::pair<Enum, std::string_view> (&table)[count], Enum value) {
  const auto found = std::ranges::find(table, value, [](const auto& row) { return row.first; });
  return found != std::end(table) ? found->second : "unknown";
}

template <class Enum, std::size_t count>
std::optional<Enum> value_in(const std::pair<Enum, std::string_view> (&table)[count],
                             std::string_view name) {
  const auto found = std::ranges::find(table, name, [](const auto& row) { return row.second; });
  return found != std::end(table) ? std::optional{found->first} : std::nullopt;
}

}  // namespace

std::string_view to_string(EntryKind kind) { return name_in(entry_kinds, kind); }

std::optional<EntryKind> entry_kind_named(std::string_view name) {
  return value_in(entry_kinds, name);
}

std::string Failure::to_json() const {
  nlohmann::json json{{"code", name_in(failure_codes, code)}, {"message", message}};
  if (!type.empty()) json["type"] = type;
  if (attempts != 0) json["attempts"] = attempts;
  if (timed_out) json["timed_out"] = true;
  if (retry_at) json["retry_at_us"] = retry_at->time_since_epoch().count();
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Failure Failure::from_json(std::string_view text) {
  try {
    const auto json = nlohmann::json::parse(text);
    const auto code = value_in(failure_codes, json.at("code").get<std::string>());
    if (!code) fail(Errc::corrupt, "a recorded failure has the unknown code ", json.at("code"));
    Failure failure{.code = *code,
                    .message = json.at("message"),
                    .type = json.value("type", ""),
                    .attempts = json.value("attempts", 0U),
                    .timed_out = json.value("timed_out", false)};
    if (json.contains("retry_at_us")) {
      failure.retry_at = TimePoint{Duration{json["retry_at_us"].get<std::int64_t>()}};
    }
    return failure;
  } catch (const nlohmann::json::exception& error) {
    fail(Errc::corrupt, "a recorded failure cannot be read: ", error.what());
  }
}

}  // namespace perdure::detail
