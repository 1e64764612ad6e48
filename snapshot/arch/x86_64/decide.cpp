// Runs the few instructions with which compilers test a flag.

#include <Zydis/Zydis.h>

#include <algorithm>
#include <span>

#include "snapshot/arch/instruction.hpp"

namespace perdure::detail {
namespace {

std::int64_t sign_extended(std::uint64_t value, unsigned bits) {
  const unsigned rest = 64 - std::min(bits, 64U);
  return static_cast<std::int64_t>(value << rest) >> rest;
}

std::uint64_t zero_extended(std::uint64_t value, unsigned bits) {
  const unsigned rest = 64 - std::min(bits, 64U);
  return value << rest >> rest;
}

ZydisRegister whole_register(const ZydisDecodedOperand& operand) {
  return operand.type != ZYDIS_OPERAND_TYPE_REGISTER
             ? ZYDIS_REGISTER_NONE
             : ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value);
}

struct Comparison {
  std::int64_t left = 0;
  std::int64_t right = 0;

  [[nodiscard]] std::optional<bool> is_taken(ZydisMnemonic branch) const {
    switch (branch) {
      case ZYDIS_MNEMONIC_JZ:
        return left == right;
      case ZYDIS_MNEMONIC_JNZ:
        return left != right;
      case ZYDIS_MNEMONIC_JS:
      case ZYDIS_MNEMONIC_JL:
        return left < right;
      case ZYDIS_MNEMONIC_JNS:
      case ZYDIS_MNEMONIC_JNL:
        return left >= right;
      case ZYDIS_MNEMONIC_JLE:
        return left <= right;
      case ZYDIS_MNEMONIC_JNLE:
        return left > right;
      default:
        return std::nullopt;
    }
  }
};

}  // namespace

std::optional<Decision> decide(Address load, std::uint64_t value) {
  constexpr int max_instructions = 16;
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
  const ZydisDecodedOperand& first = operands[0];
  const ZydisDecodedOperand& second = operands[1];

  ZydisRegister holder = ZYDIS_REGISTER_NONE;
  std::optional<Comparison> flags;
  Address at = load;
  for (int count = 0; count < max_instructions; ++count, at += decoded.length) {
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, pointer_to(at), ZYDIS_MAX_INSTRUCTION_LENGTH,
                                             &decoded, operands.data()))) {
      break;
    }
    const ZydisMnemonic mnemonic = decoded.mnemonic;
    const auto is_variable = [&](const ZydisDecodedOperand& operand) {
      return at == load ? operand.type == ZYDIS_OPERAND_TYPE_MEMORY
                        : holder != ZYDIS_REGISTER_NONE && whole_register(operand) == holder;
    };
    const bool has_constant = second.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    const std::uint64_t other = has_constant ? second.imm.value.u : value;
    const bool is_known =
        decoded.operand_count >= 2 && is_variable(first) && (has_constant || is_variable(second));

    if (decoded.meta.category == ZYDIS_CATEGORY_COND_BR) {
      const auto is_taken = flags ? flags->is_taken(mnemonic) : std::nullopt;
      if (!is_taken) break;
      return Decision{at, at + decoded.length + (*is_taken ? first.imm.value.u : 0)};
    }
    if (decoded.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE) break;
    if (is_known && mnemonic == ZYDIS_MNEMONIC_CMP) {
      flags = {sign_extended(value, first.size), sign_extended(other, first.size)};
    } else if (is_known && mnemonic == ZYDIS_MNEMONIC_TEST) {
      flags = {sign_extended(value & other, first.size), 0};
    } else if (is_known && at != load && mnemonic == ZYDIS_MNEMONIC_XOR) {
      value ^= other;
      flags = {sign_extended(value, first.size), 0};
    } else if ((mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVZX) &&
               first.type == ZYDIS_OPERAND_TYPE_REGISTER && is_variable(second)) {
      holder = whole_register(first);
      value = zero_extended(value, second.size);
    } else {
      for (const ZydisDecodedOperand& operand : std::span{operands.data(), decoded.operand_count}) {
        if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) continue;
        if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
        if (operand.reg.value == ZYDIS_REGISTER_RFLAGS) flags.reset();
        if (whole_register(operand) == holder) holder = ZYDIS_REGISTER_NONE;
      }
    }
  }
  return std::nullopt;
}

}  // namespace perdure::detail
