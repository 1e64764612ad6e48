#pragma once

// What a task has stored, read in the current transaction as `Connection` describes it.

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/store/records.hpp"
#include "runtime/store/sqlite/database.hpp"

namespace perdure::detail::sqlite_store {

/// As it was submitted.
std::string first_input_of(Database& db, TaskKey task);
std::string input_of(Database& db, TaskKey task);
std::optional<StoredSnapshot> snapshot_of(Database& db, TaskKey task);
Inbox inbox_of(Database& db, TaskKey task, std::uint64_t after, std::uint32_t limit);
std::map<std::string, std::string> published_by(Database& db, TaskKey task,
                                                std::optional<std::string_view> name);

}  // namespace perdure::detail::sqlite_store
