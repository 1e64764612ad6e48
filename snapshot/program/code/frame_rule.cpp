#include "snapshot/program/code/frame_rule.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <cstdlib>
#include <span>

namespace perdure::detail {
namespace {

using Formula = FrameRule::Formula;

// The x86-64 ABI's DWARF register numbers.
constexpr std::array<Dwarf_Word, saved_register_count> saved_numbers{3, 6, 12, 13, 14, 15};
constexpr Dwarf_Word sp_number = 7;
constexpr Dwarf_Word return_address_number = 16;

std::optional<Formula> from_register(Dwarf_Word number, Dwarf_Word offset) {
  Formula formula{.base = Formula::Base::sp, .offset = static_cast<std::int64_t>(offset)};
  if (number == sp_number) return formula;
  const auto* saved = std::find(saved_numbers.begin(), saved_numbers.end(), number);
  if (saved == saved_numbers.end()) return std::nullopt;
  formula.base = Formula::Base::saved_register;
  formula.saved_register = static_cast<SavedRegister>(saved - saved_numbers.begin());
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

FrameRules::FrameRules(const Module& module) : bias_(module.bias), file_(open_elf(module)) {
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
  const auto return_address = spill_of(frame, return_address_number);
  if (!cfa || !return_address) return std::nullopt;

  FrameRule rule{*cfa, *return_address, {}};
  for (std::size_t i = 0; i < saved_register_count; ++i) {
    rule.saved[i] = spill_of(frame, saved_numbers[i]);
  }
  return rule;
}

}  // namespace perdure::detail
