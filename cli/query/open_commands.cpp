#include "cli/query/open_commands.hpp"

#include <algorithm>
#include <string_view>

#include "runtime/store/json_members.hpp"
#include "runtime/values/call_record.hpp"

namespace perdure::detail::query {

void OpenCommands::add(const Entry& entry) {
  const auto open = [&]() -> OpenCommand& {
    last_command_ = entry.sequence;
    return open_[entry.sequence] = {entry.kind, entry.sequence, entry.name, entry.at};
  };
  const auto command = open_.find(entry.sequence);
  switch (entry.kind) {
    case EntryKind::step:
      open().arguments = CallRecord::from_json(entry.payload).arguments;
      break;
    case EntryKind::receive:
      open();
      break;
    case EntryKind::timer:
      open().due = TimePoint{Duration{JsonMembers{entry.payload}.integer("due_us")}};
      break;
    case EntryKind::spawn: {
      const CallRecord call = CallRecord::from_json(entry.payload);
      OpenCommand& spawn = open();
      spawn.child_id = call.id;
      spawn.arguments = call.arguments;
      children_[call.id] = entry.sequence;
      break;
    }
    case EntryKind::detach:
      if (const auto child = children_.extract(entry.name)) open_.erase(child.mapped());
      break;
    case EntryKind::attempt_failed:
      if (command != open_.end()) command->second.failure = Failure::from_json(entry.payload);
      break;
    case EntryKind::step_revived:
      if (command != open_.end()) command->second.failure.reset();
      break;
    case EntryKind::step_succeeded:
    case EntryKind::step_failed:
    case EntryKind::timer_fired:
    case EntryKind::signal:
    case EntryKind::child_succeeded:
    case EntryKind::child_failed:
    case EntryKind::cancelled:
      overtaken_ = last_command_;
      if (command == open_.end()) break;
      children_.erase(command->second.child_id);
      open_.erase(command);
      break;
    case EntryKind::value:
    case EntryKind::patch:
    case EntryKind::log:
    case EntryKind::signal_rejected:
      break;
  }
}

std::vector<OpenCommand> OpenCommands::list() const {
  std::map<std::string_view, std::uint64_t> newest_receives;
  for (const auto& [sequence, command] : open_) {
    if (command.kind == EntryKind::receive) newest_receives[command.name] = sequence;
  }
  std::vector<OpenCommand> commands;
  for (const auto& [sequence, command] : open_) {
    const bool is_receive = command.kind == EntryKind::receive;
    const bool may_have_lost =
        (is_receive || command.kind == EntryKind::timer) && sequence <= overtaken_;
    if (is_receive && may_have_lost && newest_receives[command.name] != sequence) continue;
    commands.emplace_back(command).may_have_lost = may_have_lost;
  }
  std::ranges::reverse(commands);
  return commands;
}

}  // namespace perdure::detail::query
