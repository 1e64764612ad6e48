#pragma once

#include <set>
#include <span>

#include "snapshot/program/code/stack_operand.hpp"

namespace perdure::detail {

/// Follows one address through a function's registers and spills, on each path from its pending
/// call, to learn whether what is there may be used before it is replaced.
class AddressFlow {
 public:
  /// Where the function has the address.
  struct Holders {
    RegisterSet registers = 0;
    /// Words of the frame.
    std::set<Address> words;

    friend bool operator==(const Holders&, const Holders&) = default;
  };

  /// `operands` has an entry for each node. The function computes no address in its frame below
  /// `private_end`, so only its own instructions reach those words.
  AddressFlow(const MachineCode& code, const FlowGraph& graph,
              std::span<const std::optional<StackOperand>> operands, const Frame& frame,
              Address private_end)
      : code_(code), graph_(graph), operands_(operands), frame_(frame), private_end_(private_end) {}

  /// Whether the function may read the word at `slot` as it is now, or pass on the address of the
  /// `object` in its frame that the word is part of.
  /// Paths end at `births`, where the object starts afresh.
  bool may_use_word(Address object, Address slot, Holders holders,
                    std::set<const Instruction*> births);

  /// Whether the address of a static's `guard` may serve for more than testing and setting that.
  bool may_use_beside_guard(Address guard, Holders holders);

 private:
  enum class Step : std::uint8_t { goes_on, ends, uses };

  struct State {
    Holders holders;
    /// Another object has begun at the address, so only a direct read can reach the word.
    bool is_replaced = false;
    /// The address is in the frame where the next call, or a read through any pointer, may find it.
    bool is_stored = false;

    [[nodiscard]] bool holds(Register which) const {
      return (holders.registers & only(which)) != 0;
    }
    friend bool operator==(const State&, const State&) = default;
  };

  /// What is known of the instruction under way.
  struct Effect {
    /// The holders that it reads in a way that nothing has explained yet.
    RegisterSet reads = 0;
    bool results_in_address = false;
  };

  [[nodiscard]] bool search(const State& start) const;
  Step step(FlowGraph::NodeId id, State& state) const;
  Step use_frame(const Instruction& instruction, const StackOperand& use, State& state,
                 Effect& effect) const;
  Step use_holder(const Instruction& instruction, Effect& effect) const;
  Step call(const Instruction& instruction, State& state) const;
  [[nodiscard]] bool destroys_word(Range written) const;

  const MachineCode& code_;
  const FlowGraph& graph_;
  std::span<const std::optional<StackOperand>> operands_;
  const Frame& frame_;
  Address private_end_;
  Address address_ = 0;
  std::set<const Instruction*> births_;
  /// Empty if the address is a guard's.
  std::optional<Address> slot_;
};

}  // namespace perdure::detail
