#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "snapshot/model/values/type.hpp"

namespace perdure::detail {

/// What a digest needs to know about a type from the debug info.
struct TypeFacts {
  /// Of a class, its name without namespaces and template arguments. Of an enumeration, its
  /// enumerators, since the numbers of two different lists cannot be compared.
  std::uint64_t label = 0;
  /// Equal values of this class may have different members: it manages storage through pointers or
  /// a union, or is one of perdure's own.
  bool is_opaque = false;
  bool is_iterator = false;
  /// It has a member that seems to say how much of an array or buffer is in use.
  bool has_length = false;
  /// The flag that says whether its other members are set, as `boost::optional` has.
  const Field* presence = nullptr;
  /// It is a `nlohmann::basic_json`, or the part of one that has the tag and the union.
  bool is_json = false;
  /// Where its `google::protobuf::Message` is.
  std::optional<std::uint64_t> message_offset;
  /// The debug info can read all of any value, which owns all that it leads to.
  bool is_wholly_readable = false;
  /// It may hold a container whose order comes from hashes or addresses.
  bool may_have_hash_order = false;
};

TypeFacts find_type_facts(const Type& type);

/// Whether an array may have elements that were never set.
bool may_be_partly_set(const Type& owner, const TypeFacts& facts, const Field& array);

/// Whether the name has one of these words, as `last_item` and `lastItem` have "last".
bool has_word(std::string_view name, std::initializer_list<std::string_view> words);

}  // namespace perdure::detail
