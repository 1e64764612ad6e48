#include "snapshot/code/liveness.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "snapshot/code/flow.hpp"

namespace perdure::detail {
namespace {

/// An instruction's operand that lies in its function's frame.
struct StackOperand {
  /// Each is the same at the instruction as at the pending call.
  enum class Anchor : std::uint8_t { cfa, frame_pointer, sp };

  Anchor anchor = Anchor::cfa;
  Operand operand;

  [[nodiscard]] Address address_in(const Frame& frame) const {
    const Address frame_pointer = frame.registers.saved[static_cast<int>(SavedRegister::rbp)];
    const std::array anchors{frame.cfa, frame_pointer, frame.registers.sp};
    return anchors[static_cast<std::size_t>(anchor)] + operand.displacement;
  }

  [[nodiscard]] bool takes_address() const {
    return operand.size == 0 || operand.index != Register::none;
  }

  [[nodiscard]] bool computes(const Frame& frame, Address address) const {
    return takes_address() && address_in(frame) == address;
  }

  [[nodiscard]] bool covers(const Frame& frame, Address slot) const {
    const Address begin = address_in(frame);
    return !takes_address() &&
           Range{begin, begin + operand.size}.contains(Range{slot, slot + sizeof(Address)});
  }
};

std::optional<StackOperand> stack_operand(const MachineCode& code, const Instruction& instruction) {
  if (!instruction.operand) return std::nullopt;
  Operand operand = *instruction.operand;
  if (operand.base != Register::rsp && operand.base != Register::rbp) return std::nullopt;
  const auto rule = code.rule_at(instruction.address);
  if (!rule) return std::nullopt;

  using Anchor = StackOperand::Anchor;
  const bool has_frame_pointer = rule->cfa.base != FrameRule::Formula::Base::sp;
  const bool moves_stack = operand.size == 0 && (instruction.writes & only(Register::rsp)) != 0;
  if (moves_stack) return std::nullopt;
  if (has_frame_pointer) {
    return StackOperand{operand.base == Register::rbp ? Anchor::frame_pointer : Anchor::sp,
                        operand};
  }
  if (operand.base == Register::rbp) return std::nullopt;
  operand.displacement -= static_cast<std::uint64_t>(rule->cfa.offset);
  return StackOperand{Anchor::cfa, operand};
}

/// The saved registers that are read before they are written, on paths that end where `is_on_path`
/// fails.
template <class Predicate>
std::uint8_t registers_read(const FlowGraph& graph, Predicate is_on_path) {
  std::uint8_t live = 0;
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

std::optional<std::uint8_t> find_live_registers(const FlowGraph& graph) {
  if (graph.nodes.empty()) return std::nullopt;
  return registers_read(graph, [](const Instruction&) { return true; });
}

/// The use of stack slots around one pending call.
class SlotUses {
 public:
  SlotUses(MachineCode& code, Address return_address)
      : graph_(code.flow_from(return_address - 1)), rule_(code.rule_at(return_address - 1)) {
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

  bool is_object_used_later(const Frame& frame, Address object, Address slot) {
    RegisterSet holders = 0;
    for (std::size_t n = 0; n < saved_register_count; ++n) {
      if (frame.registers.saved[n] == object) holders |= only(saved_registers[n]);
    }
    std::size_t copies = 0;
    for_each_word(frame.memory, {object, object + 1}, [&](Address, Address) { ++copies; });
    const auto [answer, is_new] =
        objects_.try_emplace({slot - frame.cfa, frame.memory.size(), holders, copies});
    if (is_new) answer->second = reaches_object(frame, object, slot, holders);
    return answer->second;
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
    std::uint8_t registers = 0;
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

  [[nodiscard]] SlotUse analyze(const Frame& frame, Address slot) const {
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

    result.is_read_later = reaches_read(frame, slot, UINT8_MAX, true);
    result.is_read_as_it_is = reaches_read(frame, slot, sizeof(Address), object == 0);
    if (object == 0) return result;
    result.object_distance = slot - object;
    result.object_is_used_earlier = std::ranges::any_of(
        earlier_, [&](const StackOperand& use) { return use.computes(frame, object); });
    return result;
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

  [[nodiscard]] bool reaches_object(const Frame& frame, Address object, Address slot,
                                    RegisterSet holders) const {
    bool is_reached = false;
    graph_.walk([&](FlowGraph::NodeId id) {
      const auto& use = later_[id];
      if (!use) {
        is_reached |= (graph_.nodes[id].instruction->reads & holders) != 0;
        return true;
      }
      const Address address = use->address_in(frame);
      const bool loads_object = use->operand.is_read && use->covers(frame, address) &&
                                frame.memory.contains(address) && load_word(address) == object;
      is_reached |= loads_object || use->computes(frame, object);
      return use->operand.is_read || (address != object && !use->covers(frame, slot));
    });
    return is_reached;
  }

  [[nodiscard]] bool is_spilled_register(const Frame& frame, Address slot) const {
    return rule_ && std::ranges::any_of(rule_->saved, [&](const auto& spill) {
             return spill && spill->sum(frame.registers, frame.cfa) == slot;
           });
  }

  FlowGraph graph_;
  std::optional<FrameRule> rule_;
  /// One for each node.
  std::vector<std::optional<StackOperand>> later_;
  /// From the rest of the function.
  std::vector<StackOperand> earlier_;
  std::optional<Cleanup> cleanup_;
  /// By the slot's offset and the frame's size, which alignment and `alloca` make vary.
  std::map<std::pair<std::uint64_t, std::uint64_t>, SlotUse> answers_;
  /// Also by the registers and the number of slots that hold the object's address.
  std::map<std::tuple<std::uint64_t, std::uint64_t, RegisterSet, std::size_t>, bool> objects_;
};

SlotUses& slot_uses(const MachineCode::Lock& code, Address return_address) {
  static auto& cache = *new std::unordered_map<Address, SlotUses>;
  return cache.try_emplace(return_address, *code, return_address).first->second;
}

}  // namespace

std::optional<std::uint8_t> live_registers(Address return_address) {
  const MachineCode::Lock code;
  static auto& cache = *new std::unordered_map<Address, std::optional<std::uint8_t>>;
  const auto known = cache.find(return_address);
  if (known != cache.end()) return known->second;
  return cache[return_address] = find_live_registers(code->flow_from(return_address - 1));
}

std::optional<SlotUse> slot_use(const Frame& frame, Address slot) {
  const MachineCode::Lock code;
  return slot_uses(code, frame.registers.pc).of(frame, slot);
}

bool is_object_used_later(const Frame& frame, Address object, Address slot) {
  const MachineCode::Lock code;
  return slot_uses(code, frame.registers.pc).is_object_used_later(frame, object, slot);
}

bool is_variable_used_later(const Frame& frame, Range variable, Address slot) {
  const MachineCode::Lock code;
  return slot_uses(code, frame.registers.pc).is_variable_used_later(frame, variable, slot);
}

bool is_used_by_cleanup(const Frame& frame, Range object) {
  const MachineCode::Lock code;
  return slot_uses(code, frame.registers.pc).is_used_by_cleanup(frame, object);
}

}  // namespace perdure::detail
