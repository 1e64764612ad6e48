#pragma once

#include <elf.h>

#include <array>

#include "snapshot/model/image.hpp"

namespace perdure::detail {

/// As `coroutine.v1.Build` spells it.
constexpr const char* architecture_name = "amd64";

/// The general registers, as instructions number them.
// clang-format off
enum class Register : std::uint8_t {
  rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15, none,
};
// clang-format on
using RegisterSet = std::uint16_t;

constexpr Register stack_register = Register::rsp;
constexpr Register frame_register = Register::rbp;
constexpr Register result_register = Register::rax;
constexpr std::array<Register, 6> argument_registers{Register::rdi, Register::rsi, Register::rdx,
                                                     Register::rcx, Register::r8,  Register::r9};
/// Those that a call preserves, in the order of `Registers::saved`.
constexpr std::array<Register, 6> saved_registers{Register::rbx, Register::rbp, Register::r12,
                                                  Register::r13, Register::r14, Register::r15};
constexpr std::array<std::uint64_t, saved_registers.size()> dwarf_saved{3, 6, 12, 13, 14, 15};
constexpr std::uint64_t dwarf_stack_pointer = 7;
constexpr std::uint64_t dwarf_return_address = 16;

/// What a call itself puts on the stack.
constexpr std::int64_t call_frame_bytes = 8;

/// The relocations that put a library's address in the global offset table: for code to read, and
/// for an entry of the procedure linkage table to jump to.
constexpr std::uint32_t data_relocation = R_X86_64_GLOB_DAT;
constexpr std::uint32_t stub_relocation = R_X86_64_JUMP_SLOT;
constexpr std::uint64_t stub_bytes = 16;
/// The one that puts a symbol's address in a variable.
constexpr std::uint32_t pointer_relocation = R_X86_64_64;

/// How far from the thread pointer an instruction's displacement reaches.
constexpr std::uint64_t thread_reach_bytes = std::uint64_t{1} << 31;

/// Where a thread has the variables of the executable's TLS `segment`.
constexpr Range thread_block(Address thread_pointer, const Elf64_Phdr& segment) {
  const std::uint64_t alignment = segment.p_align == 0 ? 1 : segment.p_align;
  return {thread_pointer - align_up(segment.p_memsz, alignment), thread_pointer};
}

}  // namespace perdure::detail
