#pragma once

#include <perdure/task_info.hpp>

#include <libpq-fe.h>

namespace perdure::detail::pg {

/// It covers the tables and the functions in sql/, so any change there raises it.
inline constexpr int schema_version = 1;

/// The files in sql/, end to end.
extern const char* const scripts;

/// Creates the store unless it is there, and checks its version and this role's privileges.
/// Any number of connections may do so at once.
void prepare_schema(PGconn* connection, Duration timeout);

}  // namespace perdure::detail::pg
