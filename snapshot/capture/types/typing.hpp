#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "snapshot/model/block_index.hpp"
#include "snapshot/model/image.hpp"
#include "snapshot/model/values/description.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {

/// How the program's source refers to something in a coroutine.
struct Origin {
  /// The variable's function, at its pending call. For the root, the outermost function of the
  /// user.
  SourcePlace place;
  /// Such as `rows[3].name`. Members of the standard library's classes are left out.
  std::string path;
};

/// Where the typed walk found something. It is valid only during the call that passes it.
class Sighting {
 public:
  /// The variable that leads to it, and that variable's frame. Null if the root leads to it.
  const Local* local = nullptr;
  std::size_t frame = 0;
  /// Its address in the stack, the root or a block, or 0 if it is in a computed local.
  Address address = 0;
  /// It lies in the variable or root itself, with no pointer followed on the way.
  bool is_direct = false;
  /// False if only variables that may be uninitialized, or are finished with, lead to it.
  bool is_certain = true;

  /// Takes time in proportion to the containers on the way, so ask only for what is reported.
  [[nodiscard]] virtual Origin origin() const = 0;

 protected:
  ~Sighting() = default;
};

/// Hears what the live values of a coroutine hold. It may throw, which ends the walk.
class HazardObserver {
 public:
  enum class Pointer : std::uint8_t {
    data,     ///< A pointer, reference, iterator or view.
    storage,  ///< What a container or smart pointer owns.
    element,  ///< One of a long array of plain pointers, which may never have been set.
    code,     ///< A function, or a vtable.
  };
  enum class Opaque : std::uint8_t {
    plain_union,    ///< One of its members has pointers, and nothing says which is active.
    erased,         ///< Raw storage, or an `any` or `std::function` that holds an unknown type.
    untyped_block,  ///< A whole allocation that a live pointer leads to and does not explain.
  };
  enum class Resource : std::uint8_t {
    lock,    ///< The handle is the mutex's address, which may be in the coroutine's own memory.
    file,    ///< The handle is the `FILE*`, which an open file stream has too.
    thread,  ///< The handle is the joinable thread's `pthread_t`.
  };

  virtual ~HazardObserver() = default;

  /// Whether the coroutine is known to follow none of the pointers in `local` again. What only they
  /// lead to is then not reached for certain.
  virtual bool is_finished_with(const Local& /*local*/, std::size_t /*frame*/) { return false; }

  /// A live pointer or view leads to `target`, which is in a variable.
  virtual void variable_lent(Address /*target*/) {}
  /// A pointer that is not null, and points to neither the stack mapping nor the heap's extents.
  virtual void outside_pointer(Address /*target*/, Pointer /*kind*/, const Sighting& /*where*/) {}
  /// Live bytes that may hold pointers. They can be read, and are a copy for a computed local.
  virtual void opaque_bytes(Range /*bytes*/, Opaque /*kind*/, const Sighting& /*where*/) {}
  /// The part of a vector's storage that holds no elements, if they are a word or longer.
  virtual void spare_capacity(Range /*bytes*/) {}
  /// Elements that a vector loses with no code between the pending call and its return, and so has
  /// probably lost already. This comes before the walk.
  virtual void elements_removed(Range /*bytes*/) {}
  virtual void resource(std::uint64_t /*handle*/, Resource /*kind*/, const Sighting& /*where*/) {}

  // These come after the walk. The type is null if nothing explains the memory, and is valid only
  // during the call.
  virtual void root_typed(const Type* /*type*/) {}
  /// A block that is reached for certain, and holds one or more of `type`. It is owned if it is the
  /// storage of a container or `unique_ptr`.
  virtual void block_typed(BlockId /*id*/, const Type* /*type*/, bool /*is_owned*/) {}
};

/// The `type` and `array_length` of a `coroutine.v1.Region`.
struct RegionType {
  std::uint32_t type = 0;
  std::uint32_t array_length = 0;
};

/// The types of one image's memory. What nothing explains is an array of bytes.
struct Typing {
  /// Whether the executable has debug info, in itself or in a separate file.
  bool has_debug_info = false;
  TypedDescription description;

  std::vector<RegionType> frames;
  RegionType root;
  /// `Region.type` for each of `Image::blocks`. `block()` adds the length.
  std::vector<std::uint32_t> block_types;
  /// The size of each type in the tables, by id.
  std::vector<std::uint64_t> type_sizes;
  /// For each block, whether live, typed pointers lead to it from a live variable or the root.
  std::vector<bool> reached_for_certain;

  /// A serialized `coroutine.v1.State` that has only `types`, `functions` and `strings`.
  std::string tables;
  /// A serialized `perdure.v1.TypeInfo`.
  std::string type_info;

  [[nodiscard]] RegionType block(BlockId id, const Block& block) const {
    const std::uint32_t type = block_types[id];
    return {type,
            type % 2 == 0 ? 0 : static_cast<std::uint32_t>(block.size / type_sizes[type / 2])};
  }
};

/// Types a suspended coroutine of this process from the executable's debug info, and tells
/// `observer` what its live values hold. Any thread may call it, on the process heap.
Typing type_image(Program& program, const Image& image, const BlockIndex& index,
                  std::span<const Frame> frames, HazardObserver& observer);

// These search the locals of a coroutine that is still suspended as it was when it was typed.

/// The `int` variable or member that equals `descriptor`. Names such as `fd` are preferred.
std::optional<Origin> variable_with_descriptor(const Typing& typing, int descriptor);
/// The variable or member that contains `address`, or else one that points to it.
std::optional<Origin> variable_with_address(const Typing& typing, Address address);
/// The guard that holds the mutex at `address`, even if it is optimized out, or else as above.
std::optional<Origin> variable_with_lock(const Typing& typing, Address address);
/// The variable that draws on `Registers::saved[saved]`.
std::optional<Origin> variable_in_register(const Typing& typing, std::size_t frame,
                                           std::size_t saved);

/// Whether an allocation of this process is one of `make_shared`'s, whose object is destroyed.
bool is_expired_control_block(Program& program, Range block);

}  // namespace perdure::detail
