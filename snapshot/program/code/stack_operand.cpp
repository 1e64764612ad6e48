#include "snapshot/program/code/stack_operand.hpp"

namespace perdure::detail {

std::optional<StackOperand> stack_operand(const MachineCode& code, const Instruction& instruction) {
  if (!instruction.operand) return std::nullopt;
  Operand operand = *instruction.operand;
  if (operand.base != stack_register && operand.base != frame_register) return std::nullopt;
  const auto rule = code.rule_at(instruction.address);
  if (!rule) return std::nullopt;

  using Anchor = StackOperand::Anchor;
  const bool has_frame_pointer = rule->cfa.base != FrameRule::Formula::Base::sp;
  const bool moves_stack = operand.size == 0 && (instruction.writes & only(stack_register)) != 0;
  if (moves_stack) return std::nullopt;
  if (has_frame_pointer) {
    return StackOperand{operand.base == frame_register ? Anchor::frame_pointer : Anchor::sp,
                        operand};
  }
  if (operand.base == frame_register) return std::nullopt;
  operand.displacement -= static_cast<std::uint64_t>(rule->cfa.offset);
  return StackOperand{Anchor::cfa, operand};
}

}  // namespace perdure::detail
