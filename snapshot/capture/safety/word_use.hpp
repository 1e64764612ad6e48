#pragma once

#include <span>
#include <unordered_set>

#include "snapshot/capture/types/typing.hpp"
#include "snapshot/program/code/liveness.hpp"

// Whether a coroutine will use a saved word that the typed walk does not report as a pointer.

namespace perdure::detail {

enum class WordUse : std::uint8_t {
  /// Nothing suggests a use: padding, spare capacity, or what an earlier call left behind.
  leftover,
  /// Part of something that may be used, but perhaps a part that was never set: of an array, a
  /// union, or anything that a stripped program can reach.
  possible,
  /// The code has put it in an integer, a temporary or an allocation that it goes on to use.
  likely,
  /// A value that the function has put aside for after its pending call.
  certain,
};

/// Judges the words of one stack.
class StackWords {
 public:
  StackWords(Program& program, const Image& image, std::span<const Frame> frames,
             const Typing& typing);

  /// For a word in the memory of the frame at `index`.
  [[nodiscard]] WordUse use_of(std::size_t index, Address slot) const;

 private:
  [[nodiscard]] const Local* local_at(std::size_t index, Address address) const;
  [[nodiscard]] const Type* type_given_by_callee(std::size_t index, Address object) const;
  [[nodiscard]] WordUse use_in_local(const Frame& frame, const Local& local, Address slot) const;
  [[nodiscard]] bool is_used_later(std::size_t index, Address object, Address slot) const;
  [[nodiscard]] bool is_in_temporary(std::size_t index, Address slot, const SlotUse& use) const;
  [[nodiscard]] bool is_spilled_guard(const Frame& frame, const SlotUse& use, Address slot) const;

  Range coroutine_area_;
  const Symbols& symbols_;
  Liveness& liveness_;
  std::span<const Frame> frames_;
  const Typing& typing_;
  /// What live registers point to in the frames of their functions' callers.
  std::unordered_set<Address> lent_;
};

/// For a pointer in a variable whose initializer, as far as debug info tells, may still be running.
WordUse use_if_initialized(Liveness& liveness, const Frame& frame, const Local& local,
                           Address slot);

/// Whether a function keeps `local` to itself, and will not read its word at `slot` again.
bool is_dead(Liveness& liveness, const Frame& frame, const Local& local, Address slot);

inline bool is_one_word(const Local& local) { return local.type->size == sizeof(Address); }

/// Whether a function has taken the address of `local`, and will itself neither use that address
/// nor read the variable again. Other code may have kept the address, and so may the function's own
/// registers unless the variable is one word.
bool is_dead_unless_lent(Liveness& liveness, const Frame& frame, const Local& local, Address slot);

/// Whether an array of `type` has an integer that could hide a pointer at `offset`.
bool may_hide_pointer(const Type& type, std::uint64_t offset);
/// Whether that integer is also sure to be set, being in no built-in array, optional or variant.
/// Pass false for a value among the coroutines' addresses: some hours in nanoseconds are that too.
bool has_plain_word(const Type& type, std::uint64_t offset, bool may_be_signed);

}  // namespace perdure::detail
