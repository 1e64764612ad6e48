#pragma once

#include "schema/base/text.hpp"
#include "snapshot/capture/safety/conditions.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {

/// Where a `.dwo` file is missing, refuses a word that the file might have shown to be a pointer
/// into the process. Nobody chose to do without that file, as one does by stripping.
inline void require_split_debug_info(Program& program, const ResumeConditions& conditions) {
  const std::string& missing = program.debug_info().missing_split_file();
  if (missing.empty()) return;
  for (const TrapPage& trap : conditions.traps) {
    if (!trap.is_required() || trap.is_inherited) continue;
    fail(Errc::snapshot_refused, "cannot snapshot: ", trap.cause,
         ", and the split debug info that would explain it is missing or outdated; put ", missing,
         " back, or build without -gsplit-dwarf");
  }
}

}  // namespace perdure::detail
