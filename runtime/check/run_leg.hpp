#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "runtime/check/leg.hpp"

namespace perdure::detail {

/// Executes this program as the process of `leg`, and returns its events, which end with one that
/// is a leg's last. The process is killed after `limit`. Throws `Errc::io`.
std::vector<LegEvent> run_leg(const Leg& leg, std::optional<std::chrono::milliseconds> limit);

}  // namespace perdure::detail
