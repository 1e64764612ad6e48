#include "runtime/outside/variables/variable_use.hpp"

namespace perdure::detail {

void VariableUse::begin(Program&, const BodyBase&) {}

void VariableUse::save(Program&, Image&, v1::VariableUse&) {}

void VariableUse::restore(Program&, const v1::VariableUse&, bool) {}

}  // namespace perdure::detail
