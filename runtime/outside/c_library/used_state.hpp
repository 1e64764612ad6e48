#pragma once

#include "runtime/outside/c_library/clocks.hpp"
#include "runtime/outside/c_library/random_sequences.hpp"
#include "runtime/outside/c_library/settings.hpp"
#include "runtime/outside/c_library/standard_input.hpp"
#include "runtime/outside/c_library/tokens.hpp"

namespace perdure::detail {

/// What a coroutine has done to the C library's state, on the process heap.
struct UsedState {
  Clocks clocks;
  RandomSequences sequences;
  Tokens tokens;
  StandardInput input;
  Settings settings;
  /// Where its last `getopt` left `optind`, or 0.
  int option_index = 0;
};

}  // namespace perdure::detail
