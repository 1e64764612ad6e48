#include "snapshot/program/code/frame_rule.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdlib>
#include <span>

namespace perdure::detail {
namespace {

using Formula = FrameRule::Formula;

std::optional<Formula> from_register(Dwarf_Word number, Dwarf_Word offset) {
  Formula formula{.base = Formula::Base::sp, .offset = static_cast<std::int64_t>(offset)};
  if (number == dwarf_stack_pointer) return formula;
  formula.base = Formula::Base::saved_register;
  formula.saved_register = position_in(dwarf_saved, number);
  if (formula.saved_register == saved_register_count) return std::nullopt;
  return formula;
}

/// Understands what compilers write, which includes the forms for a realigned stack.
std::optional<Formula> formula_of(std::span<const Dwarf_Op> expression) {
  std::optional<Formula> formula;
  for (const Dwarf_Op& op : expression) {
    const bool open = formula && !formula->load;
    if (op.atom == DW_OP_call_frame_cfa) {
      formula = Formula{};
    } else if (op.atom == DW_OP_bregx) {
      formula = from_register(op.number, op.number2);
    } else if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31) {
      formula = from_register(op.atom - DW_OP_breg0, op.number);
    } else if (open && op.atom == DW_OP_plus_uconst) {
      formula->offset += static_cast<std::int64_t>(op.number);
    } else if (open && op.atom == DW_OP_deref) {
      formula->load = true;
    } else {
      return std::nullopt;
    }
  }
  return formula;
}

/// Empty unless the caller's value is in memory.
std::optional<Formula> spill_of(Dwarf_Frame* frame, Dwarf_Word number) {
  std::array<Dwarf_Op, 3> storage{};
  Dwarf_Op* ops = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_register(frame, static_cast<int>(number), storage.data(), &ops, &count) != 0) {
    return std::nullopt;
  }
  auto formula = formula_of({ops, count});
  if (!formula || formula->load) return std::nullopt;
  formula->load = true;
  return formula;
}

}  // namespace

FrameRules::FrameRules(const Module& module) : bias_(module.bias), file_(open_elf(module.path)) {
  if (Dwarf_CFI* table = dwarf_getcfi_elf(file_.get())) table_.reset(table, dwarf_cfi_end);
}

std::optional<FrameRule> FrameRules::at(Address pc) const {
  Dwarf_Frame* frame = nullptr;
  if (dwarf_cfi_addrframe(table_.get(), pc - bias_, &frame) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner{frame, std::free};

  Dwarf_Op* ops = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_cfa(frame, &ops, &count) != 0) return std::nullopt;
  const auto cfa = formula_of({ops, count});
  const auto return_address = spill_of(frame, dwarf_return_address);
  if (!cfa || !return_address) return std::nullopt;

  FrameRule rule{*cfa, *return_address, {}};
  for (std::size_t i = 0; i < saved_register_count; ++i) {
    rule.saved[i] = spill_of(frame, dwarf_saved[i]);
  }
  return rule;
}

const std::optional<FrameRule>& FrameRules::at_return(Address pc) {
  const std::lock_guard lock{mutex_};
  const auto known = returns_.find(pc);
  // A call that never returns may be the last instruction of its function.
  return known != returns_.end() ? known->second : returns_[pc] = at(pc - 1);
}

}  // namespace perdure::detail
