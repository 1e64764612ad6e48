#include "snapshot/program/code/stack_operand.hpp"

#include <bit>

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

std::map<const Instruction*, StackOperand> stores_through_spills(const MachineCode& code,
                                                                 const Function& function) {
  std::map<const Instruction*, StackOperand> stores;
  // The addresses that registers have, and that spills have by their place.
  std::map<RegisterSet, StackOperand> held;
  std::map<std::pair<StackOperand::Anchor, std::uint64_t>, StackOperand> spilled;
  for (const Instruction& instruction : function.instructions) {
    const auto use = stack_operand(code, instruction);
    const auto& operand = instruction.operand;
    std::optional<StackOperand> result;
    if (use && use->operand.index == Register::none) {
      const std::pair place{use->anchor, use->operand.displacement};
      if (use->operand.size == 0) result = use;
      if (use->operand.is_written) spilled.erase(place);
      if (held.contains(instruction.stores)) spilled.emplace(place, held.at(instruction.stores));
      if (use->operand.is_read && spilled.contains(place)) result = spilled.at(place);
    } else if (operand && operand->is_written && operand->index == Register::none &&
               held.contains(only(operand->base))) {
      StackOperand store = held.at(only(operand->base));
      store.operand.displacement += operand->displacement;
      store.operand.size = operand->size;
      store.operand.is_written = true;
      stores.emplace(&instruction, store);
    }
    std::erase_if(held, [&](const auto& entry) {
      return (entry.first & instruction.writes) != 0 || instruction.flow != Instruction::Flow::next;
    });
    if (result && std::has_single_bit(instruction.writes))
      held.emplace(instruction.writes, *result);
  }
  return stores;
}

}  // namespace perdure::detail
