#pragma once

#include <perdure/owner.hpp>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "snapshot/model/address.hpp"

namespace perdure::detail {

/// The template arguments of a `Coroutine`, as C++ spells them.
struct Signature {
  std::string out;
  std::string in;
  std::string result;
  /// Tells apart, within one build, types that are spelled alike.
  Address identity = 0;
};

/// What a serializer made of the object behind an `External`.
struct SavedExternal {
  std::uint64_t id = 0;
  /// The object's mangled type name.
  std::string type;
  std::string data;
};

/// What a snapshot says of a coroutine, apart from the content of its memory.
struct Description {
  std::string name;
  Owner owner;
  Signature signature;
  /// In bytes, or 0 for none.
  std::uint64_t heap_limit = 0;

  /// The whole stack mapping. Besides `stack` and `root`, it holds nothing that is saved.
  Range stack_mapping;
  /// The live frames, starting with the registers that the switch pushed. Ends where `root` begins.
  Range stack;
  /// A polymorphic object that holds the body's closure, its arguments and its `Yield`.
  Range root;
  /// The heap's mappings, in address order.
  std::vector<Range> extents;

  /// The address of `errno` on the coroutine's thread. A resume replaces it on the stack.
  Address errno_address = 0;
  std::vector<SavedExternal> externals;

  /// Whether `address` is in the stack's mapping, or in an extent or just past it, in use or not.
  [[nodiscard]] bool owns(Address address) const {
    if (stack_mapping.contains(address)) return true;
    const auto extent = std::ranges::lower_bound(extents, address, {}, &Range::end);
    return extent != extents.end() && extent->begin <= address;
  }
};

}  // namespace perdure::detail
