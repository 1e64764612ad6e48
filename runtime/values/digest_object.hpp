#pragma once

// Digests of the values that only the debug info can read.

#include <string>
#include <vector>

#include "runtime/values/digest.hpp"
#include "snapshot/model/values/type.hpp"

namespace perdure::detail {

class Fiber;

// Pointers and references are followed into the suspended `task` and the executable's constants,
// and nowhere else. What the object owns must be on the process heap. With no task it may be
// anywhere, and a smart pointer gives only whether it is null.

void digest_object(DigestWriter& out, const void* object, const Type& type, const Fiber* task);

struct NamedDigest {
  std::string name;
  Digest digest;
};

/// One for each capture of a lambda or member of a class, of which anything could be read.
std::vector<NamedDigest> digest_members(DigestWriter& out, const void* object, const Type& type,
                                        const Fiber* task);

}  // namespace perdure::detail
