#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "snapshot/arch/instruction.hpp"
#include "snapshot/program/elf/module.hpp"

struct Dwarf_CFI_s;

namespace perdure::detail {

/// How to find the caller's registers from one place in a function.
struct FrameRule {
  /// `base + offset`, or the word at that address.
  struct Formula {
    enum class Base : std::uint8_t { cfa, sp, saved_register };

    Base base = Base::cfa;
    bool load = false;
    std::size_t saved_register = 0;
    std::int64_t offset = 0;

    [[nodiscard]] Address sum(const Registers& registers, Address frame_cfa) const {
      const std::array bases{frame_cfa, registers.sp, registers.saved[saved_register]};
      return bases[static_cast<std::size_t>(base)] + static_cast<std::uint64_t>(offset);
    }
  };

  Formula cfa;
  Formula return_address;
  /// Empty for a register that still has the caller's value.
  std::array<std::optional<Formula>, saved_register_count> saved;

  /// Whether the stack holds only what the call put there, as at a function's entry or a tail call.
  [[nodiscard]] bool is_frameless() const {
    return cfa.base == Formula::Base::sp && !cfa.load && cfa.offset == call_frame_bytes;
  }
};

/// A module's `.eh_frame`, which stripping leaves in place.
class FrameRules {
 public:
  explicit FrameRules(const Module& module);

  /// The rule in force just before the instruction at `pc` runs. Empty without unwind information,
  /// and in a thread's outermost function. Not thread-safe.
  [[nodiscard]] std::optional<FrameRule> at(Address pc) const;
  /// The rule during the call that returns to `pc`. Thread-safe, and lasts as long as this does.
  const std::optional<FrameRule>& at_return(Address pc);

 private:
  Address bias_;
  ElfFile file_;
  std::shared_ptr<Dwarf_CFI_s> table_;
  std::mutex mutex_;
  std::unordered_map<Address, std::optional<FrameRule>> returns_;
};

}  // namespace perdure::detail
