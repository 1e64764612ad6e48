#pragma once

// The contract of a store with one worker, written as plainly as it can be, and without any of the
// code that the stores share.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "runtime/store/records.hpp"

namespace perdure::test {

using namespace detail;

struct ModelTask {
  Submission submission;
  int order = 0;
  std::string input;
  TaskStatus status = TaskStatus::pending;
  bool started = false;
  bool held = false;
  bool claimed_in_run = false;
  bool cancel_requested = false;
  std::uint64_t generation = 0;
  std::optional<TimePoint> wake_at;
  /// Whether its inbox has changed since the test last read it, or since a poll last said so.
  bool unread = false;
  bool untold = false;
  std::string attached_to;
  std::uint64_t spawned_by = 0;
  std::vector<Entry> journal;
  /// As `describe` gives them.
  std::multiset<std::string> inbox;
  std::set<std::string> signal_keys;
  std::string result;
  std::optional<TimePoint> ended_at;
};

/// A failure that a store wrote is reduced to its code.
std::string gist(const std::string& payload);
std::string describe(const Message& message);

class Model {
 public:
  std::map<std::string, ModelTask> tasks;
  std::map<std::string, QueueRecord> queues;
  std::set<std::string> names;
  TimePoint now;

  /// "changed", "unchanged", or the error's code as `gist` gives it.
  std::string answer(const Request& request);
  /// False if the lease has ended. `consumed` are the messages that the write names.
  bool write(const std::string& id, const TaskWrite& write, const std::vector<Message>& consumed);
  void replace_worker(std::set<std::string> new_names);
  void cancel_overdue();

  [[nodiscard]] bool can_claim(const ModelTask& task, TimePoint at) const;
  /// Whether `a` must be claimed before `b`, if both can be.
  static bool outranks(const ModelTask& a, const ModelTask& b);
  void claim(ModelTask& task);

 private:
  ModelTask& create(const Submission& submission);
  std::string control(ModelTask& task, Control::Action action);
  void end(ModelTask& task, TaskStatus status, const std::string& result);
  void cancel_children(const std::string& parent, std::uint64_t before, bool detach);

  int submissions_ = 0;
  std::multimap<std::string, TimePoint> starts_;
};

std::string name_of(Errc code);

}  // namespace perdure::test
