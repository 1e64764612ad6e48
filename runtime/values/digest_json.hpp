#pragma once

#include "runtime/values/digest.hpp"

namespace perdure::detail {

enum class ArrayOrder : bool { counts, is_unknown };

void digest_json(DigestWriter& out, const Json& json, ArrayOrder order);

}  // namespace perdure::detail
