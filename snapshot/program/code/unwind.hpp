#pragma once

#include <vector>

#include "snapshot/program/code/frame_rule.hpp"

namespace perdure::detail {

/// The frames of a suspended coroutine, innermost first, including those of shared libraries. There
/// is at least one. Needs no debug info, and is thread-safe. `own` has the executable's rules.
///
/// A frame's memory ends at its CFA, so it includes its own return address. The last frame is the
/// first whose code has no unwind information, normally the trampoline that started the coroutine:
/// it takes the rest of the stack, and its `cfa` is 0.
std::vector<Frame> unwind_stack(const Image& image, const LoadedModules& modules, FrameRules& own);

}  // namespace perdure::detail
