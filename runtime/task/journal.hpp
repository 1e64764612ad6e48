#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <set>
#include <vector>

#include "runtime/store/entry.hpp"

namespace perdure::detail {

/// The entries that a task has yet to consume, read a page at a time.
///
/// Events are recorded as they come, so one may lie before a command that the task issued without
/// having had it. The task therefore consumes commands and events as two sequences.
class Journal {
 public:
  /// As `Connection::read_journal`.
  using Read = std::function<std::vector<Entry>(std::uint64_t from)>;

  /// `recovered` entries were there before this process took the task up.
  Journal(Read read, std::uint64_t recovered)
      : read_(std::move(read)), recovered_(recovered), length_(recovered), written_(recovered) {}

  /// Passes over what a snapshot has consumed: the events before `next_event`, and the commands
  /// before `length`.
  void skip(std::uint64_t next_event, std::uint64_t length);

  // Those that are not const may read, and throw what `Read` throws, having changed nothing.

  /// Null if there is none. Only recovered commands wait to be consumed.
  [[nodiscard]] const Entry* next_command();
  /// The same, looking past those that code may gain or lose: log lines and retired patches.
  [[nodiscard]] const Entry* next_numbered_command();
  /// Whether one of those is that retired patch. It follows `next_numbered_command`.
  [[nodiscard]] bool has_retired(std::string_view patch) const;
  /// Null if there is none, or it is not written yet.
  [[nodiscard]] const Entry* next_event();
  /// The first event that only a waiting task can have been given, once no command is left.
  [[nodiscard]] const Entry* leftover_wait();

  Entry take_command();
  Entry take_event();

  /// Gives `entry` its position. An event will be consumed once it is written.
  void append(Entry& entry);
  void confirm(std::uint64_t written);

  /// Whether the journal shows, or may show, that the task has been further than it is now.
  /// Outcomes of steps and children do not, since they are recorded whether or not the task takes
  /// them.
  [[nodiscard]] bool replaying() const {
    return next_to_read_ < recovered_ || !commands_.empty() || recovered_waits_ != 0;
  }
  /// Whether an event of that command is left.
  [[nodiscard]] bool has_event(std::uint64_t sequence) const {
    return event_sequences_.contains(sequence);
  }
  /// The first of those, or null.
  [[nodiscard]] const Entry* find_event(std::uint64_t sequence) const;
  /// Whether any event is left, written or not.
  [[nodiscard]] bool has_events() const { return !events_.empty(); }
  [[nodiscard]] std::uint64_t next_event_position() const {
    return events_.empty() ? length_ : events_.front().position;
  }
  [[nodiscard]] std::uint64_t recovered() const { return recovered_; }
  [[nodiscard]] std::uint64_t length() const { return length_; }
  [[nodiscard]] std::uint64_t written() const { return written_; }

 private:
  bool read_page();
  void add_event(Entry event);

  Read read_;
  std::uint64_t recovered_;
  std::uint64_t length_;
  std::uint64_t written_;
  std::uint64_t next_to_read_ = 0;
  std::uint64_t first_command_ = 0;
  std::deque<Entry> commands_;
  std::deque<Entry> events_;
  std::multiset<std::uint64_t> event_sequences_;
  /// How many of the events are recovered ones that answer a wait.
  std::size_t recovered_waits_ = 0;
};

/// Whether an event of this kind is recorded only while the task is waiting for it.
constexpr bool answers_a_wait(EntryKind kind) {
  return kind == EntryKind::timer_fired || kind == EntryKind::signal ||
         kind == EntryKind::signal_rejected || kind == EntryKind::cancelled;
}

}  // namespace perdure::detail
