#include "runtime/outside/libraries/library_use.hpp"

namespace perdure::detail {

void LibraryUse::begin(Program&, const BodyBase&) {}

void LibraryUse::save(Program&, Image&, v1::LibraryUse&) {}

void LibraryUse::restore(Program&, const v1::LibraryUse&, bool) {}

}  // namespace perdure::detail
