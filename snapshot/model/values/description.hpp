#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "snapshot/model/image.hpp"
#include "snapshot/model/values/type.hpp"

// The views and types here belong to whoever made the description: this process's debug info, which
// lasts for ever, or a `TypeTables` loaded from a file.

namespace perdure::detail {

/// A variable or parameter that is in scope, and declared before its function's pending call.
struct Local {
  /// The numbers are those of `perdure.v1.Place`.
  enum class Place : std::uint8_t {
    optimized_out,
    memory,    ///< At `address`.
    computed,  ///< In registers, in pieces or a constant. `bytes` has the value.
  };

  std::string_view name;
  const Type* type = nullptr;
  Place place = Place::optimized_out;
  Address address = 0;
  std::vector<std::byte> bytes;
  /// The offsets in `bytes` that are optimized out, and read as zero.
  std::vector<Range> missing;
  bool is_parameter = false;
  /// The pending call may be part of its initializer, so the value may be garbage.
  bool may_be_uninitialized = false;
  /// Those that a computed value draws on. Not saved in files.
  SavedRegisterSet registers = 0;

  /// For one whose place is memory.
  [[nodiscard]] Range memory() const { return {address, address + type->size}; }
};

/// A place in the source. What is not known is empty or zero.
struct SourcePlace {
  /// With its namespaces and classes, and without parameters.
  std::string_view function;
  std::string_view file;
  std::uint32_t line = 0;
};

/// One call of a function, inlined or not, at the call that it waits for.
struct Activation {
  SourcePlace place;
  /// Null without debug info.
  const Type* signature = nullptr;
  /// The function is perdure's own, and its locals are left out.
  bool is_runtime = false;
  std::vector<Local> locals;
  /// Further variables that may be in scope, and are optimized out. Not saved in files.
  std::span<const Local> dropped{};
};

/// The calls that share one `Frame`, innermost first. All but the last are inlined.
using Activations = std::vector<Activation>;

/// A function that a value points to.
struct Code {
  std::string_view name;
  const Type* signature = nullptr;
  /// If it is the manager of a `std::any` or `std::function`, the type that it manages.
  const Type* managed = nullptr;
  /// The managed object lies in its holder, and not in an allocation.
  bool in_place = false;
};

/// What a snapshot's bytes mean, beyond the type of each region.
struct TypedDescription {
  /// One for each frame, innermost first. A frame that nothing is known about has no activations.
  std::vector<Activations> frames;
  /// The class of the complete objects that start with each vtable pointer.
  std::map<Address, const Type*> classes;
  std::map<Address, Code> code;
  /// The executable's read-only bytes that values refer to: literals, and offsets in vtables. No
  /// two pieces overlap.
  std::map<Address, std::string_view> constants;
};

}  // namespace perdure::detail
