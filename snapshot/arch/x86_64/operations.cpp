#include <Zydis/Zydis.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "snapshot/arch/operation.hpp"

namespace perdure::detail {

constinit const Convention convention{.vector_arguments = 8,
                                      .variadic_count = cell_of(Register::rax),
                                      .results = {cell_of(Register::rax), first_vector_cell,
                                                  cell_of(Register::rdx), first_vector_cell + 1},
                                      .overwritten = [] {
                                        CellSet cells =
                                            (only_cell(cell_count) - 1) ^ only_cell(stack_cell);
                                        for (const Register saved : saved_registers)
                                          cells ^= only_cell(cell_of(saved));
                                        return cells;
                                      }()};

namespace {

struct Decoded {
  ZydisDecodedInstruction instruction{};
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};

  bool read(Range code) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return code.begin < code.end &&
           ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, pointer_to(code.begin), code.size(),
                                               &instruction, operands.data()));
  }

  [[nodiscard]] bool is(std::initializer_list<ZydisMnemonic> mnemonics) const {
    return std::ranges::count(mnemonics, instruction.mnemonic) != 0;
  }
  [[nodiscard]] bool has(std::size_t index, ZydisOperandType type) const {
    return index < instruction.operand_count_visible && operands[index].type == type;
  }
};

Cell cell_holding(ZydisRegister part) {
  if (part == ZYDIS_REGISTER_NONE || part == ZYDIS_REGISTER_RIP || part == ZYDIS_REGISTER_MXCSR)
    return no_cell;
  if (ZydisRegisterGetClass(part) == ZYDIS_REGCLASS_FLAGS) return flags_cell;
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
  if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15)
    return static_cast<Cell>(whole - ZYDIS_REGISTER_RAX);
  if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM15)
    return static_cast<Cell>(first_vector_cell + (whole - ZYDIS_REGISTER_ZMM0));
  return other_cell;
}

Instruction::Flow control_flow_of(const Decoded& decoded) {
  using Result = Instruction::Flow;
  if (decoded.is({ZYDIS_MNEMONIC_UD2, ZYDIS_MNEMONIC_INT3, ZYDIS_MNEMONIC_HLT}))
    return Result::trap;
  const ZydisInstructionCategory category = decoded.instruction.meta.category;
  return category == ZYDIS_CATEGORY_CALL        ? Result::call
         : category == ZYDIS_CATEGORY_UNCOND_BR ? Result::jump
         : category == ZYDIS_CATEGORY_COND_BR   ? Result::branch
         : category == ZYDIS_CATEGORY_RET       ? Result::leave
                                                : Result::next;
}

Operation::Kind kind_of(const Decoded& decoded) {
  using Kind = Operation::Kind;
  if (decoded.is({ZYDIS_MNEMONIC_PUSH})) return Kind::push;
  if (decoded.is({ZYDIS_MNEMONIC_POP})) return Kind::pop;
  if (decoded.is({ZYDIS_MNEMONIC_LEAVE})) return Kind::drop_frame;
  const bool is_narrow = decoded.instruction.operand_count != 0 && decoded.operands[0].size < 64;
  if (is_narrow && decoded.instruction.meta.category != ZYDIS_CATEGORY_STRINGOP)
    return Kind::compute;
  if (decoded.is({ZYDIS_MNEMONIC_LEA})) return Kind::locate;
  if (decoded.is({ZYDIS_MNEMONIC_ADD, ZYDIS_MNEMONIC_SUB, ZYDIS_MNEMONIC_INC, ZYDIS_MNEMONIC_DEC,
                  ZYDIS_MNEMONIC_AND, ZYDIS_MNEMONIC_OR, ZYDIS_MNEMONIC_XADD, ZYDIS_MNEMONIC_PADDQ,
                  ZYDIS_MNEMONIC_VPADDQ})) {
    return Kind::adjust;
  }
  if (decoded.is({ZYDIS_MNEMONIC_MOVSD, ZYDIS_MNEMONIC_VMOVSD, ZYDIS_MNEMONIC_MOVSXD}))
    return Kind::compute;
  const std::string_view name = ZydisMnemonicGetString(decoded.instruction.mnemonic);
  for (const std::string_view part :
       {"mov", "xchg", "stos", "unpck", "insert", "extr", "pinsrq", "shuf", "broadcast", "perm"}) {
    if (name.find(part) != std::string_view::npos) return Kind::copy;
  }
  return Kind::compute;
}

/// Such as `pxor xmm0, xmm0`, whose result does not depend on the register.
bool makes_a_constant(const Decoded& decoded) {
  const std::size_t count = decoded.instruction.operand_count_visible;
  return decoded.is({ZYDIS_MNEMONIC_XOR, ZYDIS_MNEMONIC_SUB, ZYDIS_MNEMONIC_PXOR,
                     ZYDIS_MNEMONIC_XORPS, ZYDIS_MNEMONIC_XORPD, ZYDIS_MNEMONIC_VPXOR,
                     ZYDIS_MNEMONIC_VXORPS, ZYDIS_MNEMONIC_VXORPD, ZYDIS_MNEMONIC_PCMPEQD}) &&
         decoded.has(count - 1, ZYDIS_OPERAND_TYPE_REGISTER) &&
         decoded.has(count - 2, ZYDIS_OPERAND_TYPE_REGISTER) &&
         decoded.operands[count - 1].reg.value == decoded.operands[count - 2].reg.value;
}

void add_place(Operation& operation, const Decoded& decoded, const ZydisDecodedOperand& operand) {
  const ZydisDecodedOperandMem& memory = operand.mem;
  const bool is_access = memory.type != ZYDIS_MEMOP_TYPE_AGEN;
  const bool has_size = is_access && (decoded.instruction.attributes & ZYDIS_ATTRIB_HAS_REP) == 0;
  operation.places.at(operation.place_count++) = {
      .base = cell_holding(memory.base),
      .index = cell_holding(memory.index),
      .is_scaled = memory.scale > 1,
      .is_of_thread = memory.segment == ZYDIS_REGISTER_FS,
      .is_read = is_access && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0,
      .is_written = is_access && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0,
      .size = static_cast<std::uint8_t>(has_size ? std::clamp(operand.size / 8, 1, 255) : 0),
      .displacement =
          memory.disp.value +
          (memory.base == ZYDIS_REGISTER_RIP ? static_cast<std::int64_t>(operation.end()) : 0)};
}

void add_operand(Operation& operation, const Decoded& decoded, const ZydisDecodedOperand& operand) {
  const bool is_hidden = operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
  if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
    const Cell cell = cell_holding(operand.reg.value);
    if (cell == no_cell || (is_hidden && cell == stack_cell)) return;
    // A string instruction only steps its pointers on.
    if (decoded.instruction.meta.category == ZYDIS_CATEGORY_STRINGOP &&
        cell != cell_of(Register::rax) && cell != cell_of(Register::rcx)) {
      return;
    }
    const bool is_kept = (operand.actions & ZYDIS_OPERAND_ACTION_CONDWRITE) != 0;
    const bool is_read = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
    if (is_read || (is_kept && cell != flags_cell)) operation.reads |= only_cell(cell);
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0)
      operation.writes |= only_cell(cell);
  } else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
    if (is_hidden && operand.mem.base == ZYDIS_REGISTER_RSP) return;
    if (operation.place_count < operation.places.size()) add_place(operation, decoded, operand);
  } else if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand.imm.is_relative != 0) {
    operation.target = operation.end() + operand.imm.value.u;
  } else if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
             decoded.is({ZYDIS_MNEMONIC_MOV, ZYDIS_MNEMONIC_PUSH})) {
    operation.constant = operand.imm.value.u;
  }
}

Operation operation_at(Address address, const Decoded& decoded) {
  Operation operation;
  operation.address = address;
  operation.length = decoded.instruction.length;
  operation.flow = control_flow_of(decoded);
  // A test for overflow is a sanitizer's or an assertion's.
  const bool tests_overflow = decoded.is({ZYDIS_MNEMONIC_JO, ZYDIS_MNEMONIC_JNO});
  if (decoded.is({ZYDIS_MNEMONIC_NOP})) return operation;

  operation.kind = kind_of(decoded);
  for (const auto& operand : std::span{decoded.operands}.first(decoded.instruction.operand_count)) {
    add_operand(operation, decoded, operand);
  }
  if (makes_a_constant(decoded) || tests_overflow) operation.reads = 0;
  if (decoded.is({ZYDIS_MNEMONIC_LEA})) return operation;

  const bool subtracts = decoded.is({ZYDIS_MNEMONIC_SUB});
  if (subtracts && decoded.has(1, ZYDIS_OPERAND_TYPE_REGISTER))
    operation.subtracts = only_cell(cell_holding(decoded.operands[1].reg.value));
  if (operation.kind == Operation::Kind::adjust &&
      (subtracts || decoded.is({ZYDIS_MNEMONIC_ADD})) &&
      decoded.has(0, ZYDIS_OPERAND_TYPE_REGISTER) && decoded.has(1, ZYDIS_OPERAND_TYPE_IMMEDIATE)) {
    const std::int64_t amount = decoded.operands[1].imm.value.s;
    operation.kind = Operation::Kind::locate;
    operation.reads = 0;
    operation.places.at(operation.place_count++) = {
        .base = cell_holding(decoded.operands[0].reg.value),
        .displacement = subtracts ? -amount : amount};
  }
  return operation;
}

}  // namespace

std::vector<Operation> decode_operations(Range code) {
  std::vector<Operation> operations;
  for (Decoded decoded; decoded.read(code); code.begin += decoded.instruction.length) {
    operations.push_back(operation_at(code.begin, decoded));
  }
  return operations;
}

std::optional<DecidedBranch> branch_if_set(Range code) {
  constexpr int most_instructions = 6;
  std::uint64_t value = 1;
  std::optional<bool> is_zero;
  Decoded decoded;
  for (int count = 0; count < most_instructions && decoded.read(code); ++count) {
    const Address end = code.begin + decoded.instruction.length;
    const bool has_constant = decoded.has(1, ZYDIS_OPERAND_TYPE_IMMEDIATE);
    const std::uint64_t other = has_constant ? decoded.operands[1].imm.value.u : value;
    if (decoded.is({ZYDIS_MNEMONIC_JZ, ZYDIS_MNEMONIC_JNZ}) && is_zero) {
      const bool is_taken = *is_zero == decoded.is({ZYDIS_MNEMONIC_JZ});
      return DecidedBranch{code.begin, end + (is_taken ? decoded.operands[0].imm.value.u : 0)};
    }
    if (decoded.is({ZYDIS_MNEMONIC_XOR}) && has_constant) {
      value ^= other;
    } else if (decoded.is({ZYDIS_MNEMONIC_CMP}) && has_constant) {
      is_zero = value == other;
    } else if (decoded.is({ZYDIS_MNEMONIC_TEST, ZYDIS_MNEMONIC_AND})) {
      is_zero = (value & other) == 0;
    } else if (!decoded.is({ZYDIS_MNEMONIC_MOV, ZYDIS_MNEMONIC_MOVZX, ZYDIS_MNEMONIC_LEA})) {
      break;
    }
    code.begin = end;
  }
  return std::nullopt;
}

std::vector<Address> addresses_taken(Range code, Range wanted) {
  // A REX prefix, the opcode of `lea`, a ModRM byte for `rip`, and four bytes of distance.
  constexpr std::uint64_t lea_bytes = 7;
  std::vector<Address> addresses;
  for (Address at = code.begin; at + sizeof(Address) <= code.end; ++at) {
    const std::uint64_t bytes = peek_word(at);
    if ((bytes & 0xc7'ff'fb) != 0x05'8d'48) continue;
    const auto distance = static_cast<std::int32_t>(bytes >> 24);
    const Address address = at + lea_bytes + static_cast<Address>(std::int64_t{distance});
    if (wanted.contains(address)) addresses.push_back(address);
  }
  std::ranges::sort(addresses);
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  return addresses;
}

}  // namespace perdure::detail
