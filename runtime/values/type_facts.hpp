#pragma once

// What a digest needs to know about a type from the debug info. Any thread may ask, on the process
// heap.

#include <perdure/detail/value_traits.hpp>

#include <cstdint>
#include <optional>

#include "snapshot/model/values/type.hpp"

namespace perdure::detail {

struct TypeFacts {
  /// Of a class, its name without namespaces and template arguments. Of an enumeration, its
  /// enumerators, since the numbers of two different lists cannot be compared.
  std::uint64_t label = 0;
  /// Equal values of this class may have different members: it is an iterator, manages storage
  /// through pointers or a union, or is one of perdure's own.
  bool is_opaque = false;
  /// It has a member that seems to say how much of an array or buffer is in use.
  bool has_length = false;
  /// It is a `nlohmann::basic_json`, or the part of one that has the tag and the union.
  bool is_json = false;
  /// Where its `google::protobuf::Message` is.
  std::optional<std::uint64_t> message_offset;
};

const TypeFacts& facts_of(const Type& type);

/// Null where there is no debug info.
const Type* type_of(TypeProbe probe);

/// Whether it may hold a container whose order comes from hashes or addresses.
bool may_have_hash_order(const Type& type);

}  // namespace perdure::detail
