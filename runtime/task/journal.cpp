#include "runtime/task/journal.hpp"

#include <algorithm>

#include "schema/base/assert.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

Entry take_front(std::deque<Entry>& entries) {
  PERDURE_ASSERT(!entries.empty(), "an entry is taken that the journal lacks");
  Entry entry = std::move(entries.front());
  entries.pop_front();
  return entry;
}

}  // namespace

void Journal::skip(std::uint64_t next_event, std::uint64_t length) {
  next_to_read_ = next_event;
  first_command_ = length;
}

bool Journal::read_page() {
  if (next_to_read_ >= recovered_) return false;
  const std::uint64_t from = next_to_read_;
  for (Entry& entry : read_(from)) {
    if (entry.position != next_to_read_ || next_to_read_ == recovered_) break;
    ++next_to_read_;
    if (!is_command(entry.kind)) {
      add_event(std::move(entry));
    } else if (entry.position >= first_command_) {
      commands_.push_back(std::move(entry));
    }
  }
  if (next_to_read_ == from) fail(Errc::corrupt, "the journal lacks entry ", from);
  return true;
}

const Entry* Journal::next_command() {
  while (commands_.empty()) {
    if (!read_page()) return nullptr;
  }
  return &commands_.front();
}

const Entry* Journal::next_numbered_command() {
  for (std::size_t i = 0;; ++i) {
    while (i == commands_.size()) {
      if (!read_page()) return nullptr;
    }
    if (commands_[i].sequence != 0) return &commands_[i];
  }
}

bool Journal::has_retired(std::string_view patch) const {
  for (const Entry& command : commands_) {
    if (command.sequence != 0) break;
    if (command.kind == EntryKind::patch && command.name == patch) return true;
  }
  return false;
}

const Entry* Journal::next_event() {
  // A command that is left stands before any event that has not been read.
  while (events_.empty() && commands_.empty() && read_page()) {
  }
  return !events_.empty() && events_.front().position < written_ ? &events_.front() : nullptr;
}

const Entry* Journal::leftover_wait() {
  if (!replaying() || next_command() != nullptr) return nullptr;
  const auto found = std::ranges::find_if(events_, answers_a_wait, &Entry::kind);
  return found != events_.end() ? &*found : nullptr;
}

const Entry* Journal::find_event(std::uint64_t sequence) const {
  return has_event(sequence) ? &*std::ranges::find(events_, sequence, &Entry::sequence) : nullptr;
}

Entry Journal::take_command() { return take_front(commands_); }

void Journal::add_event(Entry event) {
  event_sequences_.insert(event.sequence);
  if (event.position < recovered_ && answers_a_wait(event.kind)) ++recovered_waits_;
  events_.push_back(std::move(event));
}

Entry Journal::take_event() {
  Entry event = take_front(events_);
  // A crash could undo an event that the task had acted on.
  PERDURE_ASSERT(event.position < written_, "event ", event.position, " is taken unwritten");
  event_sequences_.erase(event_sequences_.find(event.sequence));
  if (event.position < recovered_ && answers_a_wait(event.kind)) --recovered_waits_;
  return event;
}

void Journal::confirm(std::uint64_t written) {
  PERDURE_ASSERT(written <= length_, written, " entries are written, of ", length_);
  written_ = std::max(written_, written);
}

void Journal::append(Entry& entry) {
  // It would follow recorded entries that the task has not reached.
  PERDURE_ASSERT(!replaying(), to_string(entry.kind), " is appended during a replay");
  entry.position = length_++;
  if (!is_command(entry.kind)) add_event(entry);
}

}  // namespace perdure::detail
