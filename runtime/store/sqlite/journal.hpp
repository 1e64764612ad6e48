#pragma once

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
/// As `Control::Action::retry` says.
void revive_last_steps(Database& db, TaskKey task);
void drop_journal(Database& db, TaskKey task);

}  // namespace perdure::detail::sqlite_store
