#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "snapshot/program/code/flow.hpp"

namespace perdure::detail {

/// What a function's own instructions do with one word of the stack.
struct SlotUse {
  /// Some instruction, before or after the call, writes the whole word.
  bool is_written = false;
  /// One does on a path that the call does not lead to.
  bool is_written_earlier = false;
  /// One does on every path from the function's start to the call.
  bool is_always_set = false;
  /// One may read the whole word after the call, before it is overwritten.
  bool is_read_later = false;
  /// One reads that word alone, and no call on the way can have filled it through a pointer.
  bool is_read_as_it_is = false;
  /// How far below the word the nearest address lies that the function computes. The word may be
  /// part of an object there, which other code can reach.
  std::optional<std::uint64_t> object_distance;
  /// The function computes that address on a path that the call does not lead to.
  bool object_is_used_earlier = false;
  /// The word is at that address, which the function may have computed before the call.
  bool starts_object_in_use = false;
};

/// What a frame's function does with its registers, stack slots and thread once its pending call
/// returns or throws, as its machine code tells. Thread-safe, and cached by return address.
class Liveness {
 public:
  explicit Liveness(MachineCode& code);
  ~Liveness();

  /// Those that the function may read whole before overwriting them. Giving a register back to the
  /// caller is not reading it. None if the code cannot be read.
  SavedRegisterSet live_registers(Address return_address);
  bool is_live(const Registers& registers, std::size_t saved) {
    return (live_registers(registers.pc) >> saved & 1) != 0;
  }

  /// Nothing uses a slot where the function keeps a register for its caller. Empty if the code
  /// cannot be read.
  std::optional<SlotUse> slot_use(const Frame& frame, Address slot);

  /// Whether, after the call, the function may read the word at `slot` or pass on the address of
  /// the `object` that it is part of, before it overwrites the word or makes another object there.
  bool is_object_used_later(const Frame& frame, Address object, Address slot);
  /// The same for an object that is known to be no variable, and so ends with its loop's round.
  bool is_temporary_used_later(const Frame& frame, Address object, Address slot);

  /// For a spilled address of a static's guard, which is also the end of the variable before it.
  bool is_only_used_as_guard(const Frame& frame, Address slot);

  /// Whether, after the call, the function may read `variable`, compute an address in it or take
  /// one from its frame, before it overwrites the word at `slot`.
  bool is_variable_used_later(const Frame& frame, Range variable, Address slot);

  /// Whether the function reads `object` or computes an address in it while an exception from the
  /// call unwinds it, as it does to run a destructor.
  bool is_used_by_cleanup(const Frame& frame, Range object);

  /// The executable's `thread_local`s that the function's own instructions may reach after the
  /// call.
  const std::vector<const Symbol*>& thread_variables_used_after(Address return_address);

 private:
  class SlotUses;

  SlotUses& slot_uses(const Frame& frame);

  MachineCode& code_;
  std::unordered_map<Address, SavedRegisterSet> registers_;
  std::unordered_map<Address, std::unique_ptr<SlotUses>> slots_;
  std::unordered_map<Address, std::vector<const Symbol*>> thread_variables_;
};

}  // namespace perdure::detail
