#pragma once

#include "runtime/store/batch.hpp"
#include "runtime/store/sqlite/database.hpp"

namespace perdure::detail::sqlite_store {

/// Makes the batch's changes in the current transaction.
Committed apply_batch(Database& db, const Batch& batch);

}  // namespace perdure::detail::sqlite_store
