#include "snapshot/code/liveness.hpp"

#include <algorithm>
#include <set>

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

std::optional<std::uint8_t> find_live_registers(const FlowGraph& graph) {
  if (graph.nodes.empty()) return std::nullopt;
  std::uint8_t live = 0;
  for (std::size_t n = 0; n < saved_register_count; ++n) {
    const RegisterSet which = only(saved_registers[n]);
    graph.walk([&](FlowGraph::NodeId id) {
      const Instruction& instruction = *graph.nodes[id].instruction;
      if ((instruction.reads & which) != 0) live |= 1U << n;
      return ((instruction.reads | instruction.writes) & which) == 0;
    });
  }
  return live;
}

/// The use of stack slots around one pending call.
class SlotUses {
 public:
  SlotUses(MachineCode& code, Address return_address)
      : graph_(code.flow_from(return_address - 1)), rule_(code.rule_at(return_address - 1)) {
    std::set<const Function*> parts;
    for (const FlowGraph::Node& node : graph_.nodes) {
      later_.push_back(stack_operand(code, *node.instruction));
      parts.insert(code.function_at(node.instruction->address));
    }
    for (const Function* part : parts) {
      for (const Instruction& instruction : part->instructions) {
        const auto found = stack_operand(code, instruction);
        if (found && found->takes_address()) taken_.push_back(*found);
        if (found && found->operand.is_written) written_.push_back(*found);
      }
    }
  }

  bool is_read_later(const Frame& frame, Address slot) {
    const auto [answer, is_new] = answers_.try_emplace({slot - frame.cfa, frame.memory.size()});
    if (!is_new || is_spilled_register(frame, slot)) return answer->second;
    bool& is_read = answer->second;
    graph_.walk([&](FlowGraph::NodeId id) {
      const auto& use = later_[id];
      if (!use || !use->covers(frame, slot)) return !is_read;
      is_read = is_read || use->operand.is_read;
      return false;
    });
    return is_read;
  }

  [[nodiscard]] bool is_address_taken(const Frame& frame, Range bytes) const {
    return graph_.nodes.empty() || std::ranges::any_of(taken_, [&](const StackOperand& use) {
             return bytes.contains(use.address_in(frame));
           });
  }

  [[nodiscard]] bool is_written(const Frame& frame, Address slot) const {
    return std::ranges::any_of(written_,
                               [&](const StackOperand& use) { return use.covers(frame, slot); });
  }

 private:
  /// The caller's value, whose liveness the caller's code decides.
  [[nodiscard]] bool is_spilled_register(const Frame& frame, Address slot) const {
    return rule_ && std::ranges::any_of(rule_->saved, [&](const auto& spill) {
             return spill && spill->sum(frame.registers, frame.cfa) == slot;
           });
  }

  FlowGraph graph_;
  std::optional<FrameRule> rule_;
  /// One for each node.
  std::vector<std::optional<StackOperand>> later_;
  /// From the whole function, before the call too.
  std::vector<StackOperand> taken_;
  std::vector<StackOperand> written_;
  /// By the slot's offset and the frame's size, which alignment and `alloca` make vary.
  std::map<std::pair<std::uint64_t, std::uint64_t>, bool> answers_;
};

SlotUses& slot_uses(const MachineCode::Lock& code, const Frame& frame) {
  static auto& cache = *new std::unordered_map<Address, SlotUses>;
  return cache.try_emplace(frame.registers.pc, *code, frame.registers.pc).first->second;
}

}  // namespace

std::optional<std::uint8_t> live_registers(Address return_address) {
  const MachineCode::Lock code;
  static auto& cache = *new std::unordered_map<Address, std::optional<std::uint8_t>>;
  const auto known = cache.find(return_address);
  if (known != cache.end()) return known->second;
  return cache[return_address] = find_live_registers(code->flow_from(return_address - 1));
}

bool is_read_later(const Frame& frame, Address slot) {
  const MachineCode::Lock code;
  return slot_uses(code, frame).is_read_later(frame, slot);
}

bool is_address_taken(const Frame& frame, Range bytes) {
  const MachineCode::Lock code;
  return slot_uses(code, frame).is_address_taken(frame, bytes);
}

bool is_dead(const Frame& frame, Range variable, Address slot) {
  const MachineCode::Lock code;
  SlotUses& uses = slot_uses(code, frame);
  // Without a write by name, the function may reach its slots in a way that is not understood here.
  return uses.is_written(frame, slot) && !uses.is_address_taken(frame, variable) &&
         !uses.is_read_later(frame, slot);
}

}  // namespace perdure::detail
