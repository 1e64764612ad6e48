#pragma once

#include <vector>

#include "runtime/store/records.hpp"
#include "runtime/store/sqlite/database.hpp"

namespace perdure::detail::sqlite_store {

/// The keys of `Connection::list`, read in the current transaction.
std::vector<TaskKey> keys_matching(Database& db, const TaskFilter& filter);

}  // namespace perdure::detail::sqlite_store
