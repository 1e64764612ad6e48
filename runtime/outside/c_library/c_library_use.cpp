#include "runtime/outside/c_library/c_library_use.hpp"

namespace perdure::detail {

void CLibraryUse::begin(Program&, const BodyBase&) {}

void CLibraryUse::save(Program&, Image&, v1::CLibraryUse&) {}

void CLibraryUse::restore(Program&, const v1::CLibraryUse&, bool) {}

}  // namespace perdure::detail
