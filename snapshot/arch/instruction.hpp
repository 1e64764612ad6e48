#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "snapshot/arch/abi.hpp"

namespace perdure::detail {

constexpr auto register_count = static_cast<std::size_t>(Register::none);
constexpr std::size_t saved_register_count = saved_registers.size();
static_assert(saved_register_count <= max_saved_registers);

/// Where `value` is in `table`, or else the table's size.
template <class Entry, std::size_t size>
constexpr std::size_t position_in(const std::array<Entry, size>& table, Entry value) {
  return static_cast<std::size_t>(std::ranges::find(table, value) - table.begin());
}

constexpr RegisterSet only(Register which) {
  return static_cast<RegisterSet>(std::uint64_t{1} << static_cast<unsigned>(which));
}

/// Stands for the thread pointer in operands and symbols, so that a `thread_local` has one address
/// for all threads and processes. No memory is there, and no common constant is near it, as the
/// containers' size limits are near 2^63.
constexpr Address any_thread = 0x7157'0000'0000'0000;

/// The address `base + index * scale + displacement`, and what an instruction does with it.
struct Operand {
  Register base = Register::none;
  Register index = Register::none;
  /// How many bytes are read or written there. With 0, the address is only computed: that
  /// includes a move, addition or subtraction of a constant, or a copy of a register.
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

/// A conditional branch, and where it leads in one case.
struct Decision {
  Address branch = 0;
  Address next = 0;
};

/// If the instruction at `load` reads a variable that is then compared with a constant: where the
/// code goes when the variable has `value`.
std::optional<Decision> decide(Address load, std::uint64_t value);

/// An instruction that loads the word at `target` into a register, or only computes that address.
struct Mention {
  Address address = 0;
  Address target = 0;
  bool loads = false;
};

/// This searches the bytes of `code` and decodes nothing, so it is fast, and may find too many.
std::vector<Mention> find_mentions(Range code, Range targets);

/// Where case `index` of a switch's jump table leads. Position-independent code has offsets from
/// the table, and other code has addresses.
Address jump_table_entry(Address table, std::size_t index, bool is_relative);

}  // namespace perdure::detail
