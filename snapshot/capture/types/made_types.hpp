#pragma once

#include <deque>
#include <map>
#include <tuple>
#include <vector>

#include "snapshot/model/values/description.hpp"

namespace perdure::detail {

/// The element of memory that nothing explains.
const Type& byte_type();
/// The elements of the standard library's own arrays: of buckets or chunks, and of bits.
const Type& address_type();
const Type& word_type();

/// The types that debug info lacks, because they depend on one snapshot's sizes. Equal ones are
/// made once, and last as long as this object.
class MadeTypes {
 public:
  const Type& array(const Type& element, std::uint64_t length);

  /// What `new element[length]` allocates when it must store the length, which ends at `offset`.
  const Type& counted_array(const Type& element, std::uint64_t length, std::uint64_t offset);

  /// A structure of the locals that lie in `memory`, with a field for each inlined call. Null if
  /// no activation has debug info.
  const Type* frame(const Activations& activations, Range memory);

 private:
  Type& structure(std::string name, std::uint64_t size);

  std::deque<Type> types_;
  std::map<std::tuple<const Type*, std::uint64_t, std::uint64_t>, const Type*> arrays_;
  std::map<std::vector<std::uint64_t>, const Type*> frames_;
};

}  // namespace perdure::detail
