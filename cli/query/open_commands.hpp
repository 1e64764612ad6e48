#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/store/entry.hpp"

namespace perdure::detail::query {

/// A step, timer, receive or spawn that has no outcome yet.
struct OpenCommand {
  EntryKind kind = EntryKind::step;
  std::uint64_t sequence = 0;
  std::string name;
  TimePoint since;
  /// A timer's.
  std::optional<TimePoint> due{};
  std::string child_id{};
  /// A step's or a child's, as in `CallRecord`.
  std::string arguments{};
  /// A step's last failed attempt.
  std::optional<Failure> failure{};
  /// The journal does not say when a task gives up a timer or a receive. It may have, once
  /// another outcome has come.
  bool may_have_lost = false;

  /// The step's attempt that is running, or comes next.
  [[nodiscard]] std::uint32_t attempt() const { return failure ? failure->attempts + 1 : 1; }
};

/// Follows a journal from its start.
class OpenCommands {
 public:
  /// Throws `Errc::corrupt`.
  void add(const Entry& entry);

  /// Newest first. Of the receives for one name that may have lost, only the newest.
  [[nodiscard]] std::vector<OpenCommand> list() const;

 private:
  std::map<std::uint64_t, OpenCommand> open_;
  /// The sequence numbers of the open spawns, by child.
  std::map<std::string, std::uint64_t> children_;
  std::uint64_t last_command_ = 0;
  /// The last command before the newest outcome.
  std::uint64_t overtaken_ = 0;
};

}  // namespace perdure::detail::query
