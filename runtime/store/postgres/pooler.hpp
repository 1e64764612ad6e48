#pragma once

#include <perdure/task_info.hpp>

#include "runtime/store/postgres/address.hpp"

namespace perdure::detail::pg {

/// Whether `connection`, which is to `server`, is seen to share its backend with other clients.
/// It is never true of a direct connection or of a pooler in session mode.
[[nodiscard]] bool pools_transactions(PGconn* connection, const Server& server, Duration timeout);

}  // namespace perdure::detail::pg
