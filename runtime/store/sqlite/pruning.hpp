#pragma once

#include <cstdint>

#include "runtime/store/records.hpp"
#include "runtime/store/sqlite/database.hpp"

namespace perdure::detail::sqlite_store {

/// `Connection::prune`, in transactions of its own.
std::uint64_t prune_tasks(Database& db, TimePoint before, const TaskFilter& filter);

}  // namespace perdure::detail::sqlite_store
