#pragma once

#include <string>

#include "bench/ground.hpp"
#include "bench/table.hpp"

namespace perdure::bench {

void measure_yields(Table& table);
void measure_steps(Table& table, Ground::Kind kind);
void measure_arguments(Table& table);
void measure_recovery(Table& table);
void measure_parking(Table& table);

/// `measure_recovery` executes this program again with this, a store's path and a count of steps.
inline constexpr std::string_view recover_flag = "--recover";
/// Takes a task that far, prints the seconds that this took, and kills the process.
void run_until_killed(const std::string& database, int steps);

}  // namespace perdure::bench
