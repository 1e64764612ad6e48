#pragma once

#include "runtime/values/digest.hpp"

namespace perdure::detail {

/// What the JSON was made from.
enum class JsonSource : std::uint8_t {
  /// Nothing: it is the value itself, so the names in its objects are values too.
  itself,
  ordered_class,
  /// A class that may have put its arrays in the order of a hash table.
  any_class,
};

void digest_json(DigestWriter& out, const Json& json, JsonSource source);

}  // namespace perdure::detail
