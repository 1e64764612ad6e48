#pragma once

#include <map>
#include <optional>

#include "snapshot/program/code/flow.hpp"

namespace perdure::detail {

/// An instruction's operand that lies in its function's frame.
struct StackOperand {
  /// Each is the same at the instruction as at the pending call.
  enum class Anchor : std::uint8_t { cfa, frame_pointer, sp };

  Anchor anchor = Anchor::cfa;
  Operand operand;

  [[nodiscard]] Address address_in(const Frame& frame) const {
    const Address frame_pointer =
        frame.registers.saved[position_in(saved_registers, frame_register)];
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

std::optional<StackOperand> stack_operand(const MachineCode& code, const Instruction& instruction);

/// The stores of `function` that reach its frame through an address that it has spilled and loaded
/// again, as unoptimized code does to build a temporary in parts.
std::map<const Instruction*, StackOperand> stores_through_spills(const MachineCode& code,
                                                                 const Function& function);

}  // namespace perdure::detail
