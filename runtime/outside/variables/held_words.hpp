#pragma once

// The addresses of functions, constants and variables that a coroutine is given.

#include <vector>

#include "snapshot/model/address.hpp"

namespace perdure::detail {

class Heap;

/// Those of a new body at `root`, and of the blocks that its captures and arguments have.
std::vector<Address> words_of_body(Range executable, Range root, Heap& heap);

/// Those of one `value`, and of the blocks of `heap` that it leads to.
std::vector<Address> words_of_value(Range executable, Range value, const Heap& heap);

}  // namespace perdure::detail
