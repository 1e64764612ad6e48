#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "snapshot/model/image.hpp"

namespace perdure::detail {

/// The general registers of x86-64, as instructions number them.
// clang-format off
enum class Register : std::uint8_t {
  rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15, none,
};
// clang-format on
constexpr std::size_t register_count = 16;

/// In the order of `Registers::saved`.
constexpr std::array<Register, saved_register_count> saved_registers{
    Register::rbx, Register::rbp, Register::r12, Register::r13, Register::r14, Register::r15};
constexpr std::array argument_registers{Register::rdi, Register::rsi, Register::rdx,
                                        Register::rcx, Register::r8,  Register::r9};

using RegisterSet = std::uint16_t;

constexpr RegisterSet only(Register which) {
  return static_cast<RegisterSet>(1U << static_cast<unsigned>(which));
}

/// Stands for the thread pointer in operands and symbols, so that a `thread_local` has one address
/// for all threads and processes. No memory is there, and no common constant is near it, as the
/// containers' size limits are near 2^63.
constexpr Address any_thread = 0x7157'0000'0000'0000;

/// The address `base + index * scale + displacement`, and what an instruction does with it.
struct Operand {
  Register base = Register::none;
  Register index = Register::none;
  /// How many bytes are read or written there. With 0, the address is only computed: that is a
  /// `lea`, and also a move, addition or subtraction of a constant, or a copy of a register.
  std::uint8_t size = 0;
  bool is_read = false;
  bool is_written = false;
  /// Already absolute where the instruction has it relative to itself or to the thread pointer.
  std::uint64_t displacement = 0;
};

/// What the analyses need to know of one machine instruction.
struct Instruction {
  enum class Flow : std::uint8_t { next, call, jump, branch, leave, trap };

  Address address = 0;
  /// Where a direct call, jump or branch goes.
  Address target = 0;
  std::optional<Operand> operand;
  /// Only the registers whose whole value matters, as a pointer's does.
  RegisterSet reads = 0;
  /// For a call, those that the callee may overwrite.
  RegisterSet writes = 0;
  /// The registers whose value goes to memory.
  RegisterSet stores = 0;
  std::uint8_t length = 0;
  Flow flow = Flow::next;

  [[nodiscard]] Address end() const { return address + length; }
};

/// Decodes this process's `code`, up to the first bytes that are no instruction.
std::vector<Instruction> decode(Range code);

}  // namespace perdure::detail
