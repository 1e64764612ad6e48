#pragma once

#include <perdure/task_info.hpp>

#include <libpq-fe.h>

namespace perdure::detail::pg {

/// It covers the tables and the functions in sql/, so any change there raises it.
inline constexpr int schema_version = 2;

// The files in sql/, which CMakeLists.txt groups.
extern const char* const tables_script;
extern const char* const functions_script;
extern const char* const upgrade_script;

/// Creates or upgrades the store as needed, and checks its version and this role's privileges.
/// Any number of connections may do so at once.
void prepare_schema(PGconn* connection, Duration timeout);

}  // namespace perdure::detail::pg
