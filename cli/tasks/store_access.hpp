#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "runtime/store/connection.hpp"

namespace perdure::detail::tasks {

enum class IfMissing : std::uint8_t { refuse, create };

/// Opens what `--store` names. No error holds a password.
std::shared_ptr<Connection> open_store(const std::string& location,
                                       IfMissing if_missing = IfMissing::refuse);

/// Throws `Errc::unknown_task`.
TaskRecord find_task(Connection& store, std::string_view id);

/// Commits `request`, or throws its error. Returns whether it changed anything.
bool commit_request(Connection& store, Request request);

/// Gives `take` every task that `filter` matches, whatever its limit.
void for_each_task(Connection& store, TaskFilter filter,
                   const std::function<void(const TaskRecord&)>& take);

/// How many tasks to ask a store for at a time.
inline constexpr std::size_t tasks_per_read = 1000;

}  // namespace perdure::detail::tasks
