#include "runtime/store/sqlite/journal.hpp"

#include <utility>

#include "runtime/store/sqlite/database.hpp"
#include "runtime/store/sqlite/entry_encoding.hpp"
#include "schema/base/bytes.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::sqlite_store {

namespace {

/// The log is sorted at either of these. Each connection that reads a journal has to read all of
/// it.
constexpr std::int64_t max_log_rows = 1024;
constexpr std::size_t max_log_bytes = 256 * 1024;
/// A write of this size goes straight to `journal`, and a stretch ends at about this size.
constexpr std::size_t stretch_bytes = 16 * 1024;

/// Whether the task had got past every step before this entry.
bool is_progress(const Entry& entry) {
  using enum EntryKind;
  return entry.kind < log || entry.kind == timer_fired || entry.kind == signal ||
         entry.kind == signal_rejected || entry.kind == cancelled;
}

}  // namespace

void Journals::catch_up() {
  const std::uint32_t version = db_.version().of_others;
  if (version == version_) return;
  const std::int64_t first =
      db_.value<std::int64_t>("SELECT min(number) FROM journal_log").value_or(0);
  if (!std::exchange(version_, std::nullopt) || first != first_row_) {
    tails_.clear();
    last_row_ = 0;
    log_bytes_ = 0;
  }
  auto rows = db_.query("SELECT number, records FROM journal_log WHERE number > ? ORDER BY number",
                        last_row_);
  for (std::string row; rows.next(last_row_, row); log_bytes_ += row.size()) {
    db_.decoding([&] {
      for (std::string_view rest = row; !rest.empty();) apply(take_record(rest));
    });
  }
  first_row_ = first;
  version_ = version;
}

void Journals::apply(const LogRecord& record) {
  if (record.entries.empty()) {
    tails_.erase(record.task);
    return;
  }
  Stretch& tail =
      tails_.try_emplace(record.task, Stretch{record.position, record.position}).first->second;
  if (tail.length != record.position) fail(Errc::corrupt, "the log of journals has a gap");
  tail.length = record.length;
  tail.entries += record.entries;
}

void Journals::log(const LogRecord& record) {
  has_changes_ = true;
  encode_record(unflushed_, record);
  apply(record);
}

void Journals::drop_tail(TaskKey task) {
  if (tails_.contains(task)) log({.task = task});
}

void Journals::store(TaskKey task, const Stretch& stretch) {
  db_.execute("INSERT OR REPLACE INTO journal VALUES (?, ?, ?, ?)", task, stretch.length,
              stretch.position, bytes_of(stretch.entries));
}

void Journals::sort_log() {
  catch_up();
  has_changes_ = true;
  for (const auto& [task, tail] : tails_) store(task, tail);
  tails_.clear();
  unflushed_.clear();
  log_bytes_ = 0;
  // An empty row stays, so that no number is used twice.
  db_.execute("DELETE FROM journal_log");
  db_.execute("INSERT INTO journal_log VALUES (?, x'')", first_row_ = ++last_row_);
}

void Journals::flush() {
  if (unflushed_.empty()) return;
  log_bytes_ += unflushed_.size();
  if (log_bytes_ > max_log_bytes || last_row_ - first_row_ >= max_log_rows) {
    sort_log();
    return;
  }
  db_.execute("INSERT INTO journal_log VALUES (?, ?)", ++last_row_, bytes_of(unflushed_));
  unflushed_.clear();
}

void Journals::ended(bool committed) noexcept {
  if (std::exchange(has_changes_, false) && !committed) version_.reset();
  unflushed_.clear();
}

std::uint64_t Journals::length(TaskKey task) {
  catch_up();
  if (const auto tail = tails_.find(task); tail != tails_.end()) return tail->second.length;
  return db_.value<std::uint64_t>("SELECT max(length) FROM journal WHERE task = ?", task)
      .value_or(0);
}

void Journals::append(TaskKey task, std::span<const Entry> entries) {
  if (entries.empty()) return;
  Stretch added;
  added.position = added.length = length(task);
  for (const Entry& entry : entries) {
    if (entry.position != added.length) {
      fail(Errc::invalid_argument, "entry ", entry.position, " does not continue a journal of ",
           added.length, " entries");
    }
    ++added.length;
    encode_entry(added.entries, entry);
    if (added.entries.size() < stretch_bytes) continue;
    if (const auto tail = tails_.find(task); tail != tails_.end()) store(task, tail->second);
    drop_tail(task);
    store(task, added);
    added = {added.length, added.length};
  }
  if (!added.entries.empty()) log({task, added.position, added.length, added.entries});
}

std::vector<Entry> Journals::decode(const Stretch& stretch) {
  std::vector<Entry> entries;
  db_.decoding([&] {
    for (std::string_view rest = stretch.entries; !rest.empty();)
      entries.push_back(take_entry(rest, stretch.position + entries.size()));
    if (entries.empty() || stretch.position + entries.size() != stretch.length) {
      fail(Errc::corrupt, "entries from ", stretch.position, " on are missing");
    }
  });
  return entries;
}

std::vector<Entry> Journals::read(TaskKey task, std::uint64_t from) {
  constexpr std::size_t page_entries = 1000;
  constexpr std::size_t page_bytes = std::size_t{16} << 20;
  std::vector<Entry> page;
  const std::uint64_t end = length(task);
  for (std::size_t bytes = 0; from < end && page.size() < page_entries && bytes < page_bytes;) {
    Stretch stretch;
    if (!db_.query("SELECT position, length, entries FROM journal WHERE task = ? AND length > ?"
                   " ORDER BY length LIMIT 1",
                   task, from)
             .next(stretch.position, stretch.length, stretch.entries)) {
      stretch = tails_.at(task);
    }
    if (stretch.position > from) db_.fail_with(SQLITE_CORRUPT);
    for (Entry& entry : decode(stretch)) {
      if (entry.position < from || page.size() == page_entries) continue;
      bytes += entry.payload.size();
      page.push_back(std::move(entry));
    }
    from = stretch.length;
  }
  return page;
}

void Journals::revive_last_steps(TaskKey task) {
  sort_log();
  bool found_progress = false;
  for (Stretch stretch{length(task)};
       !found_progress &&
       db_.query("SELECT position, length, entries FROM journal WHERE task = ? AND length = ?",
                 task, stretch.position)
           .next(stretch.position, stretch.length, stretch.entries);) {
    std::vector<Entry> entries = decode(stretch);
    for (auto entry = entries.rbegin(); entry != entries.rend() && !found_progress; ++entry) {
      found_progress = is_progress(*entry);
      if (entry->kind == EntryKind::step_failed) entry->kind = EntryKind::step_revived;
    }
    stretch.entries.clear();
    for (const Entry& entry : entries) encode_entry(stretch.entries, entry);
    store(task, stretch);
  }
}

bool Journals::drop(TaskKey task, int most_rows) {
  catch_up();
  drop_tail(task);
  return db_.execute(
             "DELETE FROM journal WHERE rowid IN"
             " (SELECT rowid FROM journal WHERE task = ? LIMIT ?)",
             task, most_rows) < most_rows;
}

}  // namespace perdure::detail::sqlite_store
