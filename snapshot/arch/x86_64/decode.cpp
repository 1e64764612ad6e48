#include "snapshot/arch/instruction.hpp"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <span>

namespace perdure::detail {
namespace {

using Flow = Instruction::Flow;
using Operands = std::span<const ZydisDecodedOperand>;

Register enclosing(ZydisRegister part) {
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
  if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15) return Register::none;
  return static_cast<Register>(whole - ZYDIS_REGISTER_RAX);
}

Flow flow_of(const ZydisDecodedInstruction& decoded) {
  if (decoded.mnemonic == ZYDIS_MNEMONIC_UD2 || decoded.mnemonic == ZYDIS_MNEMONIC_INT3 ||
      decoded.mnemonic == ZYDIS_MNEMONIC_HLT) {
    return Flow::trap;
  }
  switch (decoded.meta.category) {
    case ZYDIS_CATEGORY_CALL:
      return Flow::call;
    case ZYDIS_CATEGORY_UNCOND_BR:
      return Flow::jump;
    case ZYDIS_CATEGORY_COND_BR:
      return Flow::branch;
    case ZYDIS_CATEGORY_RET:
      return Flow::leave;
    default:
      return Flow::next;
  }
}

/// Such as `xor rbx, rbx`, whose result does not depend on the register.
bool ignores_its_input(ZydisMnemonic mnemonic, Operands operands) {
  return (mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_SUB ||
          mnemonic == ZYDIS_MNEMONIC_SBB) &&
         operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
         operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
         operands[0].reg.value == operands[1].reg.value;
}

/// The moves, additions and subtractions that do what a `lea` could.
std::optional<Operand> as_address_computation(ZydisMnemonic mnemonic, Operands operands) {
  const bool moves = mnemonic == ZYDIS_MNEMONIC_MOV;
  const bool subtracts = mnemonic == ZYDIS_MNEMONIC_SUB;
  if (!moves && !subtracts && mnemonic != ZYDIS_MNEMONIC_ADD) return std::nullopt;
  const ZydisDecodedOperand& to = operands[0];
  const ZydisDecodedOperand& from = operands[1];
  if (to.type != ZYDIS_OPERAND_TYPE_REGISTER) return std::nullopt;
  if (from.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && to.size >= (moves ? 32 : 64)) {
    return Operand{.base = moves ? Register::none : enclosing(to.reg.value),
                   .displacement = subtracts ? -from.imm.value.u : from.imm.value.u};
  }
  if (from.type == ZYDIS_OPERAND_TYPE_REGISTER && moves && to.size == 64) {
    return Operand{.base = enclosing(from.reg.value)};
  }
  return std::nullopt;
}

void add_register(Instruction& instruction, const ZydisDecodedOperand& operand) {
  const RegisterSet which = only(enclosing(operand.reg.value));
  const bool is_read =
      (operand.actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE)) != 0;
  if (is_read && operand.size == 64) instruction.reads |= which;
  if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) instruction.writes |= which;
}

void add_memory(Instruction& instruction, const ZydisDecodedOperand& operand, bool is_whole) {
  const ZydisDecodedOperandMem& memory = operand.mem;
  const bool is_access = memory.type != ZYDIS_MEMOP_TYPE_AGEN;
  Operand result{
      .base = enclosing(memory.base),
      .index = enclosing(memory.index),
      .size = static_cast<std::uint8_t>(is_access ? std::clamp(operand.size / 8, 1, 255) : 0),
      .is_read = is_access && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0,
      .is_written = is_access && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0,
      .displacement = static_cast<std::uint64_t>(memory.disp.value)};
  if (memory.base == ZYDIS_REGISTER_RIP) result.displacement += instruction.end();
  if (is_access || is_whole) instruction.reads |= only(result.base) | only(result.index);
  if (memory.segment == ZYDIS_REGISTER_FS) {
    // The word at the thread pointer holds its own address.
    if (result.displacement == 0 && result.base == Register::none) result = {};
    result.displacement += any_thread;
  }

  const bool is_push_or_pop =
      operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && result.base == Register::rsp;
  if (!is_push_or_pop) instruction.operand = result;
}

Instruction summarize(Address address, const ZydisDecodedInstruction& decoded, Operands operands) {
  Instruction instruction;
  instruction.address = address;
  instruction.length = decoded.length;
  instruction.flow = flow_of(decoded);
  if (decoded.mnemonic == ZYDIS_MNEMONIC_NOP) return instruction;

  instruction.operand = as_address_computation(decoded.mnemonic, operands);
  for (const ZydisDecodedOperand& operand : operands) {
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
      add_register(instruction, operand);
    } else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      add_memory(instruction, operand, decoded.operand_width == 64);
    } else if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand.imm.is_relative != 0) {
      instruction.target = instruction.end() + operand.imm.value.u;
    }
  }
  if (ignores_its_input(decoded.mnemonic, operands)) instruction.reads = 0;
  if (decoded.mnemonic == ZYDIS_MNEMONIC_MOV && operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
      operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER) {
    instruction.stores = instruction.reads & only(enclosing(operands[1].reg.value));
  }
  if (instruction.flow == Flow::call) {
    instruction.writes = static_cast<RegisterSet>(~only(Register::rsp));
    for (const Register saved : saved_registers) instruction.writes ^= only(saved);
  }
  return instruction;
}

}  // namespace

std::vector<Instruction> decode(Range code) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};

  std::vector<Instruction> instructions;
  for (Address at = code.begin; at < code.end; at += decoded.length) {
    const ZyanStatus status =
        ZydisDecoderDecodeFull(&decoder, pointer_to(at), code.end - at, &decoded, operands.data());
    if (!ZYAN_SUCCESS(status)) break;
    instructions.push_back(summarize(at, decoded, {operands.data(), decoded.operand_count}));
  }
  instructions.shrink_to_fit();
  return instructions;
}

std::vector<Mention> find_mentions(Range code, Range targets) {
  // A prefix for 64 bits, `mov` or `lea`, a mode that is relative to the end, and a displacement.
  constexpr std::uint64_t length = 7;
  constexpr std::uint64_t lea_bit = 0x04'00;
  std::vector<Mention> found;
  for (Address at = code.begin; at + sizeof(Address) <= code.end; ++at) {
    const std::uint64_t bytes = peek_word(at);
    if ((bytes & 0xc7'f9'fb) != 0x05'89'48) continue;
    const std::int64_t displacement = static_cast<std::int32_t>(bytes >> 24);
    const Address target = at + length + static_cast<Address>(displacement);
    if (targets.contains(target)) found.push_back({at, target, (bytes & lea_bit) == 0});
  }
  return found;
}

Address jump_table_entry(Address table, std::size_t index, bool is_relative) {
  if (!is_relative) return load_word(table + index * sizeof(Address));
  std::int32_t offset = 0;
  std::memcpy(&offset, pointer_to(table + index * sizeof offset), sizeof offset);
  return table + static_cast<Address>(std::int64_t{offset});
}

}  // namespace perdure::detail
