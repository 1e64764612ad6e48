#include "cli/common/output.hpp"
#include "cli/inspect/output.hpp"
#include "cli/query/task_store.hpp"
#include "cli/tasks/commands.hpp"
#include "cli/tasks/render.hpp"
#include "cli/tasks/report_text.hpp"
#include "runtime/values/call_record.hpp"

namespace perdure::detail::tasks {
namespace {

Json open_command_json(const query::OpenCommand& command) {
  Json json;
  json["kind"] = to_string(command.kind);
  json["sequence"] = command.sequence;
  json["name"] = command.name;
  json["since"] = time_json(command.since);
  json["may_have_lost"] = command.may_have_lost;
  if (command.due) json["due"] = time_json(command.due);
  if (command.kind == EntryKind::spawn) json["child"] = command.child_id;
  if (command.kind == EntryKind::step) json["attempt"] = command.attempt();
  if (!command.arguments.empty()) json["arguments"] = payload_json(command.arguments);
  if (command.failure) json["last_failure"] = payload_json(command.failure->to_json());
  return json;
}

Json message_json(const Message& message) {
  Json json;
  if (message.kind == Message::Kind::signal) {
    json["kind"] = "signal";
    json["name"] = message.name;
  } else {
    json["kind"] = message.kind == Message::Kind::child_failed ? "child_failed" : "child_succeeded";
    json["sequence"] = message.sequence;
  }
  json["sent_at"] = time_json(message.sent_at);
  json["payload"] = payload_json(message.payload);
  return json;
}

Json entry_json(const Entry& entry) {
  Json json;
  json["position"] = entry.position;
  json["kind"] = to_string(entry.kind);
  json["sequence"] = entry.sequence;
  json["at"] = time_json(entry.at);
  json["name"] = entry.name;
  if (entry.kind == EntryKind::step || entry.kind == EntryKind::spawn) {
    const CallRecord call = CallRecord::from_json(entry.payload);
    if (call.borrows) json["payload"]["borrows"] = true;
    if (!call.id.empty()) json["payload"] = call.id;
    if (!call.arguments.empty()) json["arguments"] = payload_json(call.arguments);
    for (const Digest& digest : call.digests) json["digests"].push_back(digest.base64());
    for (const auto& [name, digest] : call.captures) json["captures"][name] = digest.base64();
  } else if (!entry.payload.empty()) {
    json["payload"] = payload_json(entry.payload);
  }
  return json;
}

Json snapshot_json(const query::SnapshotPart& snapshot, const TaskRecord& task) {
  Json json;
  json["build_id"] = snapshot.build_id;
  json["bytes"] = snapshot.bytes;
  json["position"] = snapshot.position;
  json["behind"] = snapshot.position < task.entries;
  json["frames"] = payload_json(inspect::as_json(snapshot.frames));
  if (!snapshot.damage.empty()) json["damage"] = snapshot.damage;
  return json;
}

template <class Item>
Json json_array(const std::vector<Item>& items, Json (*convert)(const Item&)) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(convert(item));
  return array;
}

Json report_json(const query::TaskReport& report) {
  Json json;
  json["task"] = record_json(report.task);
  json["defined"] = report.is_defined;
  json["input"] = payload_json(report.input);
  if (has_settled(report.task.status)) {
    const bool succeeded = report.task.status == TaskStatus::succeeded;
    json[succeeded ? "result" : "failure"] = payload_json(report.result);
  } else if (!report.result.empty()) {
    json["deferred"] = payload_json(report.result);
  }
  json["published"] = Json::object();
  for (const auto& [name, value] : report.published) json["published"][name] = payload_json(value);
  json["inbox"] = json_array(report.inbox, message_json);
  json["open_commands"] = json_array(report.open_commands, open_command_json);
  json["history"] = json_array(report.history, entry_json);
  json["snapshot"] = report.snapshot ? snapshot_json(*report.snapshot, report.task) : Json{};
  return json;
}

}  // namespace

void ShowCommand::run() const {
  const query::TaskReport report = query::TaskStore{store}.report(id, from, entries);
  if (json) return print_json(report_json(report));
  print(report_text(report, full));
}

}  // namespace perdure::detail::tasks
