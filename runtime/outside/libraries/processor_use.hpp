#pragma once

#include "snapshot/model/image.hpp"

namespace perdure::v1 {
class LibraryUse;
}

namespace perdure::detail {

class Program;

/// Lists the processor's features that the coroutine's code may use without asking for them again:
/// in the rest of each waiting function, in what that calls, and in the functions that it points
/// to.
void save_features(Program& program, const Image& image, v1::LibraryUse& saved);

/// Throws `Errc::resume_refused` unless this processor has them all.
void require_features(Program& program, const v1::LibraryUse& saved);

}  // namespace perdure::detail
