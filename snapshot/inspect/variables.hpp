#pragma once

// The things in a snapshot that the program's source has names for.

#include <optional>
#include <string>
#include <vector>

#include "snapshot/inspect/snapshot_view.hpp"

namespace perdure::detail::inspect {

/// A variable, a member or an element.
struct Object {
  std::string name;
  const Type* type = nullptr;
  /// Absent if it is optimized out or cannot be read, and for a lone bit or bit field.
  std::optional<Value> value = {};
  std::optional<std::uint64_t> bits = {};
};

/// A variable of a frame or of the body.
struct Variable {
  Object object;
  /// Null for one of the body's.
  const Local* local = nullptr;
};

/// The members of a structure, union or closure, with those of its bases and unnamed members.
std::vector<Object> members_of(SnapshotView& view, Value object);

/// A call's parameters and locals, but for its `Yield`, which holds nothing of the user's.
std::vector<Variable> variables_of(SnapshotView& view, const Activation& activation);

/// The body's `function`, or a lambda's captures, and its `arguments` if it has any.
std::vector<Variable> body_variables(SnapshotView& view);

/// Whether any of `size` bytes at `bytes` is an optimized-out piece of `local`, which may be null.
bool is_missing(const Local* local, const std::byte* bytes, std::uint64_t size);

/// Bit `index` of a `std::vector<bool>` whose bits are `extent`.
Object bit_of(SnapshotView& view, AdjacentElements extent, std::uint64_t index);

/// The elements that a `std::unique_ptr<T[]>` or `std::shared_ptr<T[]>` owns.
std::optional<AdjacentElements> owned_array(SnapshotView& view, Value pointer);

/// Whether `pointer` is a `unique_ptr` or `shared_ptr` to an array.
bool owns_array(const Type& pointer);

}  // namespace perdure::detail::inspect
