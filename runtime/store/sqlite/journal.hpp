#pragma once

// A journal's newest few entries wait in `journal_tails`, which is small because only held tasks
// use it. A commit for many tasks thus writes a few pages, and not the last page of each journal.

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/store/batch.hpp"
#include "runtime/store/sqlite/database.hpp"

namespace perdure::detail::sqlite_store {

std::uint64_t journal_length(Database& db, TaskKey task);
/// Throws `Errc::invalid_argument` unless the entries continue the journal.
void append_to_journal(Database& db, TaskKey task, std::span<const Entry> entries);
std::vector<Entry> journal_from(Database& db, TaskKey task, std::uint64_t position);
/// Moves the tail to `journal`.
void settle_journal(Database& db, TaskKey task);
/// As `Control::Action::retry` says, for a journal that is settled.
void revive_last_steps(Database& db, TaskKey task);
void drop_journal(Database& db, TaskKey task);

}  // namespace perdure::detail::sqlite_store
