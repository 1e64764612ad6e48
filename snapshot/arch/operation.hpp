#pragma once

// Machine code as a flow of values. An `Instruction` tells only where addresses go.

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "snapshot/arch/instruction.hpp"

namespace perdure::detail {

/// A register of any kind. The general ones come first, as `Register` numbers them. Then come the
/// vector registers, the flags, and one cell for all others.
using Cell = std::uint8_t;
using CellSet = std::uint64_t;

constexpr Cell first_vector_cell = register_count;
constexpr Cell flags_cell = first_vector_cell + 16;
constexpr Cell other_cell = flags_cell + 1;
constexpr Cell cell_count = other_cell + 1;
constexpr Cell no_cell = cell_count;

constexpr Cell cell_of(Register which) { return static_cast<Cell>(which); }
constexpr CellSet only_cell(Cell cell) { return CellSet{1} << cell; }

constexpr Cell stack_cell = cell_of(stack_register);

/// What the calling convention says of the cells.
struct Convention {
  /// The vector registers that pass arguments.
  Cell vector_arguments = 0;
  /// Tells a variadic function how many of those are used.
  Cell variadic_count = 0;
  /// A result is in the first or the second. The others have the rest of a pair.
  std::array<Cell, 4> results{};
  CellSet overwritten = 0;
};
extern const Convention convention;

/// `size` bytes at `base + index * scale + displacement`.
struct Place {
  Cell base = no_cell;
  Cell index = no_cell;
  bool is_scaled = false;
  /// The thread pointer is added too.
  bool is_of_thread = false;
  bool is_read = false;
  bool is_written = false;
  /// 0 if the length is in a register, or the address is only computed.
  std::uint8_t size = 0;
  /// Already absolute where the instruction has it relative to itself.
  std::int64_t displacement = 0;
};

/// One instruction. All that it writes follows from all that it reads.
struct Operation {
  enum class Kind : std::uint8_t {
    copy,     ///< An address stays the same address.
    locate,   ///< The result is the address of the first place.
    adjust,   ///< An address stays in its object.
    compute,  ///< The result is no address.
    push,
    pop,
    /// Takes the stack pointer from the frame pointer, and pops that.
    drop_frame,
  };

  Address address = 0;
  /// Where a direct call, jump or branch goes.
  Address target = 0;
  /// An immediate operand that is copied.
  std::uint64_t constant = 0;
  CellSet reads = 0;
  /// Those of `reads` that are subtracted.
  CellSet subtracts = 0;
  CellSet writes = 0;
  std::array<Place, 2> places{};
  std::uint8_t place_count = 0;
  std::uint8_t length = 0;
  Kind kind = Kind::compute;
  Instruction::Flow flow = Instruction::Flow::next;

  [[nodiscard]] Address end() const { return address + length; }
};

/// Decodes this process's `code`, up to the first bytes that are no instruction.
std::vector<Operation> decode_operations(Range code);

struct DecidedBranch {
  Address branch = 0;
  Address next = 0;
};

/// For `code` that begins by reading a flag, the branch that tests it and where that goes if the
/// flag is 1. Empty if the test is not a plain one.
std::optional<DecidedBranch> branch_if_set(Range code);

/// The addresses among `wanted` that `code` seems to compute, in order. It is not decoded, so this
/// is quick, and a few may be chance.
std::vector<Address> addresses_taken(Range code, Range wanted);

}  // namespace perdure::detail
