#pragma once

// Digests of the values that only the debug info can read.

#include <string>
#include <vector>

#include "runtime/values/digest.hpp"
#include "snapshot/model/values/type.hpp"

namespace perdure::detail {

class Fiber;

/// `enumeration` is null where there is no debug info.
void digest_enumerator(Program& program, DigestWriter& out, std::uint64_t bits,
                       const Type* enumeration);

// Pointers and references are followed into the suspended `task` and the executable's constants,
// and nowhere else. Unless the type is wholly readable, the object must be on the process heap.

void digest_object(Program& program, DigestWriter& out, const void* object, const Type& type,
                   const Fiber& task);

struct NamedDigest {
  std::string name;
  Digest digest;
};

/// One for each capture of a lambda, or member of a class.
std::vector<NamedDigest> digest_members(Program& program, DigestWriter& out, const void* object,
                                        const Type& type, const Fiber& task);

enum class SmartPointers : bool { are_null_or_not, are_followed };

/// The same for what an object owns, wherever it lies. Classes that may lose members are left out.
std::vector<NamedDigest> digest_owned_members(Program& program, const void* object,
                                              const Type& type, SmartPointers pointers);

}  // namespace perdure::detail
