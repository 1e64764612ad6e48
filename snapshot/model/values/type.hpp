#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace perdure::detail {

struct Type;

/// How to read a type's bytes. The numbers are those of `perdure.v1.Form`.
enum class Form : std::uint8_t {
  unknown,  ///< Raw storage, or with a size of 0 a class that is only declared.
  boolean,
  signed_integer,  ///< Characters and enumerations are integers too.
  unsigned_integer,
  floating,
  complex,
  array,      ///< `length` elements in place.
  structure,  ///< A class, a tuple or a stack frame.
  plain_union,
  closure,    ///< A lambda. `element` is the structure of its captures.
  signature,  ///< A function: `parameters`, and `element` as the result. It has no values.
  pointer,    ///< Without an `element`, `void*`.
  reference,
  function_pointer,  ///< Also to a member function. `element` is the signature.

  // The standard library's classes, whose own words start at `anchor`. Their `fields` are only
  // what they hold for the user: an allocator, comparator or deleter that has state.
  string,
  string_view,
  vector,
  span,  ///< Also `initializer_list`. A static extent is in `length`.
  bit_vector,
  deque,
  list,
  forward_list,
  tree,        ///< Ordered maps and sets.
  hash_table,  ///< Unordered maps and sets.
  unique_pointer,
  unique_array,
  shared_pointer,
  weak_pointer,
  control_block,  ///< Holds an `element` at `payload` while it has owners.
  optional,       ///< Holds an `element` at `payload` if the flag at `anchor` is set.
  variant,        ///< Holds one of `parameters` at `payload`. The index is at `anchor`.
  any,
  function_object,  ///< `std::function`. `element` is the signature.

  yield,     ///< `perdure::Yield`, with Out as `element` and In as `key`. Either may be absent.
  external,  ///< `perdure::External`, whose object is not in the coroutine's memory.
};

/// What a structure stands for. The numbers are those of `perdure.v1.Role`.
enum class Role : std::uint8_t {
  none,
  string_stream,  ///< Its buffer's six pointers to `element` start at `anchor`.
  lock_guard,     ///< Holds the mutex whose address is at `anchor`.
  movable_lock,   ///< The same, if the flag after that address is set.
  thread,         ///< Joinable if the word at `anchor` is not zero.
  file,           ///< C's `FILE`.
};

struct Field {
  /// The numbers are those of `perdure.v1.FieldKind`.
  enum class Kind : std::uint8_t { member, base, virtual_base, vtable_pointer, inlined_call };

  std::string name;
  const Type* type = nullptr;
  /// For a virtual base, how far before the vtable's address its true offset is stored.
  std::uint64_t offset = 0;
  Kind kind = Kind::member;
  /// A bit field has `bit_count` bits, from bit `first_bit` (0 to 7) of the byte at `offset`.
  std::uint8_t first_bit = 0;
  std::uint8_t bit_count = 0;
};

struct Enumerator {
  std::string name;
  /// Sign-extended if the enumeration is signed.
  std::uint64_t value = 0;
};

/// A C++ type, without typedefs and qualifiers. Types refer to each other, never contain themselves
/// by value, and do not change once their owner has handed one out.
struct Type {
  Form form = Form::unknown;
  Role role = Role::none;
  std::string name;
  /// The enclosing namespaces, such as `shop::billing`.
  std::string package;
  std::uint64_t size = 0;

  /// What is pointed to or held. For a map, the pair of key and value.
  const Type* element = nullptr;
  /// A map has both, and a set has only a key, which is its element.
  const Type* key = nullptr;
  const Type* mapped = nullptr;
  /// The allocation that a linked container makes for each element, which lies at `payload` in it.
  const Type* node = nullptr;
  std::uint64_t length = 0;
  std::uint64_t anchor = 0;
  std::uint64_t payload = 0;

  std::vector<Field> fields;
  std::vector<const Type*> parameters;
  std::vector<Enumerator> enumerators;

  bool is_character = false;
  bool is_variadic = false;
  /// A vtable pointer is its first word.
  bool is_polymorphic = false;
  /// A value may hold an address or a resource. Known only for this process's types.
  bool is_traced = false;

  // These too are known only for this process's types.

  /// The class has a destructor that someone wrote.
  bool has_own_destructor = false;
  /// The class declares `perdure_may_lose_members`.
  bool may_lose_members = false;
  /// What an iterator refers to.
  const Type* iterated = nullptr;

  [[nodiscard]] std::string qualified_name() const {
    return package.empty() ? name : package + "::" + name;
  }
};

/// How many bytes the standard library's own words take, from `type.anchor` on.
std::uint64_t anchored_bytes(const Type& type);

/// Says what is wrong with `type`, or returns null if the readers of values can rely on it.
const char* flaw_in(const Type& type);

}  // namespace perdure::detail
