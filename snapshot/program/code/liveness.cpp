#include "snapshot/program/code/liveness.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "snapshot/program/code/address_flow.hpp"

namespace perdure::detail {
namespace {

/// The saved registers that are read before they are written, on paths that end where `is_on_path`
/// fails.
template <class Predicate>
SavedRegisterSet registers_read(const FlowGraph& graph, Predicate is_on_path) {
  SavedRegisterSet live = 0;
  for (std::size_t n = 0; n < saved_register_count; ++n) {
    const RegisterSet which = only(saved_registers[n]);
    graph.walk([&](FlowGraph::NodeId id) {
      const Instruction& instruction = *graph.nodes[id].instruction;
      if (!is_on_path(instruction)) return false;
      if ((instruction.reads & which) != 0) live |= 1U << n;
      return ((instruction.reads | instruction.writes) & which) == 0;
    });
  }
  return live;
}

}  // namespace

/// The use of stack slots around one pending call.
class Liveness::SlotUses {
 public:
  SlotUses(MachineCode& code, Address return_address)
      : code_(code),
        graph_(code.flow_from(return_address - 1)),
        rule_(code.rule_at(return_address - 1)) {
    std::set<const Function*> parts;
    std::set<const Instruction*> reached;
    for (const FlowGraph::Node& node : graph_.nodes) {
      later_.push_back(stack_operand(code, *node.instruction));
      parts.insert(code.function_at(node.instruction->address));
      reached.insert(node.instruction);
    }
    for (const Function* part : parts) {
      for (const Instruction& instruction : part->instructions) {
        if (reached.contains(&instruction)) continue;
        if (const auto use = stack_operand(code, instruction)) earlier_.push_back(*use);
      }
    }
  }

  std::optional<SlotUse> of(const Frame& frame, Address slot) {
    if (graph_.nodes.empty()) return std::nullopt;
    const auto [answer, is_new] = answers_.try_emplace({slot - frame.cfa, frame.memory.size()});
    if (is_new && !is_spilled_register(frame, slot)) answer->second = analyze(frame, slot);
    return answer->second;
  }

  bool is_object_used_later(const Frame& frame, Address object, Address slot, bool is_temporary) {
    AddressFlow::Holders holders;
    for (std::size_t n = 0; n < saved_register_count; ++n) {
      if (frame.registers.saved[n] == object) holders.registers |= only(saved_registers[n]);
    }
    std::vector<std::uint64_t> copies;
    for_each_word(frame.memory, {object, object + 1}, [&](Address word, Address) {
      holders.words.insert(word);
      copies.push_back(word - frame.cfa);
    });
    const auto [answer, is_new] =
        objects_.try_emplace({slot - frame.cfa, slot - object, frame.memory.size(),
                              holders.registers, copies, is_temporary});
    if (is_new) {
      answer->second = flow_in(frame).may_use_word(
          object, slot, std::move(holders),
          is_temporary ? births_of(frame, object) : std::set<const Instruction*>{});
    }
    return answer->second;
  }

  [[nodiscard]] bool is_only_used_as_guard(const Frame& frame, Address slot) const {
    return !flow_in(frame).may_use_beside_guard(load_word(slot), {0, {slot}});
  }

  [[nodiscard]] bool is_variable_used_later(const Frame& frame, Range variable,
                                            Address slot) const {
    bool is_reached = false;
    graph_.walk([&](FlowGraph::NodeId id) {
      const auto& use = later_[id];
      if (!use) return true;
      const Address address = use->address_in(frame);
      const bool loads_word =
          use->operand.is_read && use->covers(frame, address) && frame.memory.contains(address);
      is_reached |= (loads_word && variable.contains(load_word(address))) ||
                    ((use->takes_address() || use->operand.is_read) && variable.contains(address));
      return use->operand.is_read || !use->covers(frame, slot);
    });
    return is_reached;
  }

  bool is_used_by_cleanup(const Frame& frame, Range object) {
    if (!cleanup_) cleanup_ = find_cleanup();
    for (std::size_t n = 0; n < saved_register_count; ++n) {
      if ((cleanup_->registers >> n & 1) != 0 && object.contains(frame.registers.saved[n])) {
        return true;
      }
    }
    return std::ranges::any_of(cleanup_->operands, [&](const StackOperand& use) {
      return object.contains(use.address_in(frame));
    });
  }

 private:
  /// What the call's landing pad reads or computes.
  struct Cleanup {
    std::vector<StackOperand> operands;
    SavedRegisterSet registers = 0;
  };

  [[nodiscard]] Cleanup find_cleanup() const {
    // What follows the call's return, or the start of a handler, is not a cleanup.
    const auto is_cleanup = [&](const Instruction& instruction) {
      return instruction.address != graph_.nodes[0].instruction->end() &&
             instruction.target != address_of(&abi::__cxa_begin_catch);
    };
    Cleanup cleanup{{}, registers_read(graph_, is_cleanup)};
    graph_.walk([&](FlowGraph::NodeId id) {
      if (!is_cleanup(*graph_.nodes[id].instruction)) return false;
      const auto& use = later_[id];
      if (use && !use->operand.is_written) cleanup.operands.push_back(*use);
      return true;
    });
    return cleanup;
  }

  [[nodiscard]] SlotUse analyze(const Frame& frame, Address slot) {
    SlotUse result;
    Address object = 0;
    const auto note = [&](const StackOperand& use) {
      result.is_written |= use.operand.is_written && use.covers(frame, slot);
      const Address address = use.address_in(frame);
      if (use.takes_address() && address <= slot) object = std::max(object, address);
    };
    std::ranges::for_each(earlier_, note);
    result.is_written_earlier = result.is_written;
    for (const auto& use : later_) {
      if (use) note(*use);
    }

    const bool may_be_unset = walk_to_call([&](const StackOperand& use, const Instruction*) {
      return !use.operand.is_written || !use.covers(frame, slot);
    });
    result.is_always_set = whole_.nodes.empty() ? result.is_written : !may_be_unset;
    result.is_read_later = reaches_read(frame, slot, UINT8_MAX, true);
    result.is_read_as_it_is = reaches_read(frame, slot, sizeof(Address), object == 0);
    if (object == 0) return result;
    result.object_distance = slot - object;
    result.object_is_used_earlier = std::ranges::any_of(
        earlier_, [&](const StackOperand& use) { return use.computes(frame, object); });
    if (object != slot) return result;
    walk_to_call([&](const StackOperand& use, const Instruction*) {
      result.starts_object_in_use |= use.computes(frame, object);
      return true;
    });
    return result;
  }

  /// Visits the frame's operands on the paths from the function's start, which end at the call and
  /// where `visit` returns false. Returns whether one reaches the call. A cold part has no start.
  template <class Visit>
  bool walk_to_call(Visit visit) {
    const Instruction* call = graph_.nodes[0].instruction;
    const Function& function = *code_.function_at(call->address);
    if (whole_.nodes.empty() && !code_.is_cold_part(function)) {
      whole_ = code_.flow_from(function.table.code.begin);
      const auto stores = stores_through_spills(code_, function);
      for (const FlowGraph::Node& node : whole_.nodes) {
        const auto store = stores.find(node.instruction);
        of_whole_.push_back(store != stores.end() ? store->second
                                                  : stack_operand(code_, *node.instruction));
      }
    }
    bool is_reached = false;
    whole_.walk([&](FlowGraph::NodeId id) {
      const bool is_call = whole_.nodes[id].instruction == call;
      is_reached |= is_call;
      return !is_call && (!of_whole_[id] || visit(*of_whole_[id], whole_.nodes[id].instruction));
    });
    return is_reached;
  }

  /// The instructions that compute the address of `object` before anything has touched it, if every
  /// path to the call has one. The code there expects raw storage, in a later round too.
  std::set<const Instruction*> births_of(const Frame& frame, Address object) {
    constexpr std::uint64_t likely_bytes = 32;
    std::set<const Instruction*> births;
    bool is_touched_first = false;
    const bool is_avoided = walk_to_call([&](const StackOperand& use, const Instruction* at) {
      if (use.computes(frame, object)) births.insert(at);
      is_touched_first |= use.operand.is_written && use.address_in(frame) - object < likely_bytes;
      return !births.contains(at);
    });
    if (is_avoided || is_touched_first) births.clear();
    return births;
  }

  [[nodiscard]] bool reaches_read(const Frame& frame, Address slot, std::size_t widest_bytes,
                                  bool past_calls) const {
    bool is_reached = false;
    graph_.walk([&](FlowGraph::NodeId id) {
      const auto& use = later_[id];
      if (!use || !use->covers(frame, slot)) return past_calls || !graph_.nodes[id].calls();
      is_reached |= use->operand.is_read && use->operand.size <= widest_bytes;
      return false;
    });
    return is_reached;
  }

  [[nodiscard]] AddressFlow flow_in(const Frame& frame) const {
    Address lowest_object = frame.memory.end;
    const auto note = [&](const StackOperand& use) {
      if (use.takes_address()) lowest_object = std::min(lowest_object, use.address_in(frame));
    };
    std::ranges::for_each(earlier_, note);
    for (const auto& use : later_) {
      if (use) note(*use);
    }
    return {code_, graph_, later_, frame, lowest_object};
  }

  [[nodiscard]] bool is_spilled_register(const Frame& frame, Address slot) const {
    return rule_ && std::ranges::any_of(rule_->saved, [&](const auto& spill) {
             return spill && spill->sum(frame.registers, frame.cfa) == slot;
           });
  }

  MachineCode& code_;
  FlowGraph graph_;
  std::optional<FrameRule> rule_;
  /// One for each node.
  std::vector<std::optional<StackOperand>> later_;
  /// From the rest of the function.
  std::vector<StackOperand> earlier_;
  /// The paths from the function's start with an operand for each node, once they are needed.
  FlowGraph whole_;
  std::vector<std::optional<StackOperand>> of_whole_;
  std::optional<Cleanup> cleanup_;
  /// By the slot's offset and the frame's size, which alignment and `alloca` make vary.
  std::map<std::pair<std::uint64_t, std::uint64_t>, SlotUse> answers_;
  /// Also by the slot's offset in the object, and the registers and slots that hold its address.
  std::map<std::tuple<std::uint64_t, std::uint64_t, std::uint64_t, RegisterSet,
                      std::vector<std::uint64_t>, bool>,
           bool>
      objects_;
};

Liveness::Liveness(MachineCode& code) : code_(code) {}
Liveness::~Liveness() = default;

Liveness::SlotUses& Liveness::slot_uses(const Frame& frame) {
  auto& uses = slots_[frame.registers.pc];
  if (!uses) uses = std::make_unique<SlotUses>(code_, frame.registers.pc);
  return *uses;
}

SavedRegisterSet Liveness::live_registers(Address return_address) {
  const auto lock = code_.lock();
  const auto known = registers_.find(return_address);
  if (known != registers_.end()) return known->second;
  return registers_[return_address] = registers_read(code_.flow_from(return_address - 1),
                                                     [](const Instruction&) { return true; });
}

std::optional<SlotUse> Liveness::slot_use(const Frame& frame, Address slot) {
  const auto lock = code_.lock();
  return slot_uses(frame).of(frame, slot);
}

bool Liveness::is_object_used_later(const Frame& frame, Address object, Address slot) {
  const auto lock = code_.lock();
  return slot_uses(frame).is_object_used_later(frame, object, slot, false);
}

bool Liveness::is_temporary_used_later(const Frame& frame, Address object, Address slot) {
  const auto lock = code_.lock();
  return slot_uses(frame).is_object_used_later(frame, object, slot, true);
}

bool Liveness::is_only_used_as_guard(const Frame& frame, Address slot) {
  const auto lock = code_.lock();
  return slot_uses(frame).is_only_used_as_guard(frame, slot);
}

bool Liveness::is_variable_used_later(const Frame& frame, Range variable, Address slot) {
  const auto lock = code_.lock();
  return slot_uses(frame).is_variable_used_later(frame, variable, slot);
}

bool Liveness::is_used_by_cleanup(const Frame& frame, Range object) {
  const auto lock = code_.lock();
  return slot_uses(frame).is_used_by_cleanup(frame, object);
}

}  // namespace perdure::detail
