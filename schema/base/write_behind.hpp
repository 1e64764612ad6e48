#pragma once

#include <functional>

#include "schema/base/bytes.hpp"

namespace perdure::detail {

/// Gives `out` all that `produce` gives its sink, in order. Past the first few MiB, `out` runs on
/// another thread while `produce` goes on, and what it throws comes from the sink or from here.
void write_behind(const std::function<void(const ByteSink&)>& produce, const ByteSink& out);

}  // namespace perdure::detail
