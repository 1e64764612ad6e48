#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "snapshot/model/values/type.hpp"
#include "snapshot/program/debug/dwarf_index.hpp"

namespace perdure::detail::debug {

/// Turns DWARF's types into `Type`s, which last as long as the reader. Not thread-safe.
class TypeReader {
 public:
  explicit TypeReader(DwarfIndex& dwarf) : dwarf_(dwarf) {}

  /// The type and all that it refers to, complete. Null for `void`. Given a function, its
  /// signature.
  const Type* read(const Die& type);
  /// The same, looking in other units for a class that is only declared.
  const Type* read_complete(const Die& type) { return read(dwarf_.completed(type)); }

  /// The definition of a class that `read` found only declared, or null.
  const Type* definition_of(const Type& declared);

  // These are for filling in a type during `read`.

  /// A type whose name and size are final. The rest is filled in before `read` returns.
  const Type* refer_to(const Die& type);
  /// The same for a type that is held by value, whose definition is needed wherever it is.
  const Type* embed(const Die& type) { return refer_to(dwarf_.completed(type)); }
  Type& create(Form form, std::string name, std::uint64_t size);

 private:
  /// A type's name, on both sides of where a declaration has the variable's: `int (*` and `)[3]`.
  struct Spelling {
    std::string before;
    std::string after;
  };

  [[nodiscard]] Spelling spelling_of(const Type* type) const;
  void spell(Type& type, Spelling spelling);

  const Type* begin(const Die& die);
  const Type* begin_scalar(const Die& die);
  const Type* begin_pointer(const Die& die);
  const Type* begin_array(const Die& die);
  const Type* begin_signature(const Die& die);
  const Type* begin_named(const Die& die);

  /// Returns the type known by `key`, and whether it is new and still blank.
  std::pair<Type*, bool> intern(std::string key);

  void fill_class(Type& type, const Die& die);
  Field read_member(const Die& member);
  void settle(const Type& finished);

  DwarfIndex& dwarf_;
  std::deque<Type> types_;
  std::unordered_map<Address, const Type*> by_die_;
  std::unordered_map<std::string, Type*> by_key_;
  /// Those that have two sides.
  std::unordered_map<const Type*, Spelling> spellings_;
  /// The compiler's spelling of each class that is only declared.
  std::unordered_map<const Type*, std::string> declared_names_;
  /// Classes refer to each other without end, so they wait here instead of on the call stack.
  std::vector<std::pair<Type*, Die>> unfilled_;
  std::unordered_map<const Type*, Type*> unsettled_;
};

/// Whether a class has no data, in itself or in its bases.
bool is_empty_class(const Die& type);

}  // namespace perdure::detail::debug
