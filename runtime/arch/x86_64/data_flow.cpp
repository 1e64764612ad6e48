#include "runtime/arch/data_flow.hpp"

#include <Zydis/Zydis.h>

#include <bit>
#include <span>

namespace perdure::detail {
namespace {

constexpr int first_vector = 16;
constexpr Places flags_place = Places{1} << 48;

constexpr Places general(ZydisRegister which) { return Places{1} << (which - ZYDIS_REGISTER_RAX); }

Places place_of_register(ZydisRegister which) {
  if (ZydisRegisterGetClass(which) == ZYDIS_REGCLASS_FLAGS) return flags_place;
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, which);
  if (whole == ZYDIS_REGISTER_RSP) return 0;
  if (ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64) return general(whole);
  if (ZydisRegisterGetClass(whole) != ZYDIS_REGCLASS_ZMM) return 0;
  return Places{1} << (first_vector + whole - ZYDIS_REGISTER_ZMM0);
}

/// With one register for all its inputs, its result is the same whatever that holds.
bool cancels_itself(ZydisMnemonic mnemonic) {
  switch (mnemonic) {
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_PXOR:
    case ZYDIS_MNEMONIC_XORPS:
    case ZYDIS_MNEMONIC_XORPD:
    case ZYDIS_MNEMONIC_PCMPEQD:
    case ZYDIS_MNEMONIC_VPXOR:
    case ZYDIS_MNEMONIC_VXORPS:
    case ZYDIS_MNEMONIC_VXORPD:
    case ZYDIS_MNEMONIC_VPCMPEQD:
      return true;
    default:
      return false;
  }
}

void add_memory_operand(const ZydisDecodedOperand& operand, DataFlow& flow) {
  flow.base |= place_of_register(operand.mem.base);
  flow.index |= place_of_register(operand.mem.index);
  flow.reads_memory |= (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0 ||
                       operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN;
  flow.writes_memory |= (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
  // Unoptimized code keeps its arguments below the frame pointer.
  if (operand.mem.base == ZYDIS_REGISTER_RSP) {
    flow.frame_slot = 2 * operand.mem.disp.value;
  } else if (operand.mem.base == ZYDIS_REGISTER_RBP && operand.mem.disp.value < 0) {
    flow.frame_slot = 2 * operand.mem.disp.value + 1;
  }
}

}  // namespace

constexpr CallPlaces call_places{
    .integer_arguments = {general(ZYDIS_REGISTER_RDI), general(ZYDIS_REGISTER_RSI),
                          general(ZYDIS_REGISTER_RDX), general(ZYDIS_REGISTER_RCX),
                          general(ZYDIS_REGISTER_R8), general(ZYDIS_REGISTER_R9)},
    .vector_arguments = Places{0xff} << first_vector,
    .integer_result = general(ZYDIS_REGISTER_RAX),
    .vector_result = Places{1} << first_vector,
    .preserved = general(ZYDIS_REGISTER_RBX) | general(ZYDIS_REGISTER_RBP) |
                 general(ZYDIS_REGISTER_R12) | general(ZYDIS_REGISTER_R13) |
                 general(ZYDIS_REGISTER_R14) | general(ZYDIS_REGISTER_R15)};

DataFlow data_flow_at(Address instruction) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
  DataFlow flow;
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, pointer_to(instruction),
                                           ZYDIS_MAX_INSTRUCTION_LENGTH, &decoded,
                                           operands.data())) ||
      decoded.mnemonic == ZYDIS_MNEMONIC_NOP) {
    return flow;
  }
  int inputs = 0;
  for (const ZydisDecodedOperand& operand : std::span{operands}.first(decoded.operand_count)) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) add_memory_operand(operand, flow);
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
    const Places place = place_of_register(operand.reg.value);
    const bool may_keep =
        (operand.actions & ZYDIS_OPERAND_ACTION_CONDWRITE) != 0 && place != flags_place;
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0 || may_keep) {
      flow.reads |= place;
      ++inputs;
    }
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) flow.writes |= place;
  }
  if (cancels_itself(decoded.mnemonic) && inputs == 2 && std::has_single_bit(flow.reads))
    flow.reads = 0;
  return flow;
}

}  // namespace perdure::detail
