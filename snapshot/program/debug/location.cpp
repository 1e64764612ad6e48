#include "snapshot/program/debug/location.hpp"

#include <dwarf.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "snapshot/arch/instruction.hpp"
#include "snapshot/program/debug/die.hpp"

namespace perdure::detail::debug {
namespace {

using Expression = Location::Expression;
using Operation = Location::Operation;
using Piece = Location::Piece;

/// A computed value is copied into each snapshot. Compilers split only small objects.
constexpr std::uint64_t max_computed_bytes = 64 * 1024;

std::vector<std::byte> bytes_of(const Dwarf_Block& block) {
  const auto bytes = std::as_bytes(std::span{block.data, block.length});
  return {bytes.begin(), bytes.end()};
}

/// The operand of an operation that stands for an address in the module.
Address address_operand(Dwarf_Attribute& attribute, const Dwarf_Op& operation) {
  Dwarf_Addr address = operation.number;
  if (Dwarf_Attribute indexed; operation.atom != DW_OP_addr &&
                               dwarf_getlocation_attr(&attribute, &operation, &indexed) == 0) {
    dwarf_formaddr(&indexed, &address);
  }
  return address;
}

std::vector<Piece> read_pieces(std::optional<Dwarf_Attribute> attribute, Address pc, Address bias) {
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (!attribute || dwarf_getlocation_addr(&*attribute, pc, &operations, &count, 1) != 1) return {};
  std::vector<Piece> pieces;
  Piece piece;
  for (const Dwarf_Op& op : std::span{operations, count}) {
    if (op.atom == DW_OP_bit_piece && (op.number % 8 != 0 || op.number2 != 0)) return pieces;
    if (op.atom == DW_OP_piece || op.atom == DW_OP_bit_piece) {
      piece.size = op.atom == DW_OP_piece ? op.number : op.number / 8;
      pieces.push_back(std::exchange(piece, {}));
    } else if (Dwarf_Block block; op.atom == DW_OP_implicit_value) {
      if (dwarf_getlocation_implicit_value(&*attribute, &op, &block) == 0) {
        piece.constant = bytes_of(block);
      }
    } else if (op.atom == DW_OP_addr || op.atom == DW_OP_addrx || op.atom == DW_OP_GNU_addr_index) {
      piece.expression.push_back({DW_OP_addr, bias + address_operand(*attribute, op), 0});
    } else {
      piece.expression.push_back({op.atom, op.number, op.number2});
    }
  }
  if (pieces.empty()) pieces.push_back(std::move(piece));
  return pieces;
}

Piece read_constant(const Die& variable, Dwarf_Attribute attribute) {
  Piece piece;
  if (const auto number = variable.number(DW_AT_const_value)) {
    piece.expression = {{DW_OP_constu, *number, 0}, {DW_OP_stack_value, 0, 0}};
  } else if (Dwarf_Block block; dwarf_formblock(&attribute, &block) == 0) {
    piece.constant = bytes_of(block);
  }
  return piece;
}

std::optional<std::uint64_t> combine(std::uint8_t code, std::uint64_t a, std::uint64_t b) {
  const auto signed_a = static_cast<std::int64_t>(a);
  const auto signed_b = static_cast<std::int64_t>(b);
  // clang-format off
  switch (code) {
    case DW_OP_plus: return a + b;
    case DW_OP_minus: return a - b;
    case DW_OP_mul: return a * b;
    case DW_OP_div: return signed_b > 0 ? std::optional<std::uint64_t>{signed_a / signed_b} : std::nullopt;
    case DW_OP_mod: return b != 0 ? std::optional{a % b} : std::nullopt;
    case DW_OP_and: return a & b;
    case DW_OP_or: return a | b;
    case DW_OP_xor: return a ^ b;
    case DW_OP_shl: return b < 64 ? a << b : 0;
    case DW_OP_shr: return b < 64 ? a >> b : 0;
    case DW_OP_shra: return signed_a >> std::min<std::uint64_t>(b, 63);
    case DW_OP_eq: return a == b;
    case DW_OP_ne: return a != b;
    case DW_OP_lt: return signed_a < signed_b;
    case DW_OP_le: return signed_a <= signed_b;
    case DW_OP_gt: return signed_a > signed_b;
    case DW_OP_ge: return signed_a >= signed_b;
    default: return std::nullopt;
  }
  // clang-format on
}

/// DWARF's stack machine. It gives up on what a suspended frame no longer has, such as a register
/// that calls clobber or a parameter's value on entry.
class Machine {
 public:
  struct Result {
    std::uint64_t number;
    /// The number is the value, and not its address.
    bool is_value;
  };

  Machine(const Frame& frame, Memory& memory, const Expression& frame_base)
      : frame_(frame), memory_(memory) {
    if (const auto base = run(frame_base)) frame_base_ = base->number;
  }

  /// The saved registers that the last run read.
  [[nodiscard]] SavedRegisterSet registers() const { return registers_; }

  std::optional<Result> run(const Expression& expression) {
    depth_ = 0;
    registers_ = 0;
    is_value_ = false;
    if (!std::ranges::all_of(expression, [&](const Operation& op) { return step(op); }) ||
        depth_ == 0) {
      return std::nullopt;
    }
    return Result{stack_[depth_ - 1], is_value_};
  }

 private:
  bool step(const Operation& op) {
    if (op.code >= DW_OP_lit0 && op.code <= DW_OP_lit31) return push(op.code - DW_OP_lit0);
    if (op.code >= DW_OP_const1u && op.code <= DW_OP_consts) return push(op.first);
    if (op.code >= DW_OP_breg0 && op.code <= DW_OP_breg31) {
      return push(read_register(op.code - DW_OP_breg0), op.first);
    }
    if (op.code >= DW_OP_reg0 && op.code <= DW_OP_reg31) {
      is_value_ = true;
      return push(read_register(op.code - DW_OP_reg0));
    }
    switch (op.code) {
      case DW_OP_addr:
        return push(op.first);
      case DW_OP_fbreg:
        return push(frame_base_, op.first);
      case DW_OP_call_frame_cfa:
        return push(frame_.cfa);
      case DW_OP_stack_value:
        return is_value_ = true;
      case DW_OP_dup:
        return depth_ >= 1 && push(stack_[depth_ - 1]);
      case DW_OP_over:
        return depth_ >= 2 && push(stack_[depth_ - 2]);
      default:
        return depth_ >= 1 && step_on(op, stack_[--depth_]);
    }
  }

  /// The operations that take `top` off the stack.
  bool step_on(const Operation& op, std::uint64_t top) {
    switch (op.code) {
      case DW_OP_drop:
        return true;
      case DW_OP_plus_uconst:
        return push(top + op.first);
      case DW_OP_neg:
        return push(-top);
      case DW_OP_not:
        return push(~top);
      case DW_OP_deref:
        return push(load(top, 8));
      case DW_OP_deref_size:
        return push(load(top, op.first));
      case DW_OP_swap:
        return depth_ >= 1 && push(std::exchange(stack_[depth_ - 1], top));
      default:
        return depth_ >= 1 && push(combine(op.code, stack_[--depth_], top));
    }
  }

  bool push(std::optional<std::uint64_t> value, std::uint64_t offset = 0) {
    if (!value || depth_ == stack_.size()) return false;
    stack_[depth_++] = *value + offset;
    return true;
  }

  std::optional<std::uint64_t> load(Address address, std::uint64_t size) {
    const std::byte* bytes = size <= 8 ? memory_.find(address, size) : nullptr;
    if (bytes == nullptr) return std::nullopt;
    std::uint64_t value = 0;
    std::memcpy(&value, bytes, size);
    return value;
  }

  std::optional<std::uint64_t> read_register(std::uint64_t number) {
    if (number == dwarf_stack_pointer) return frame_.registers.sp;
    const std::size_t index = position_in(dwarf_saved, number);
    if (index == saved_register_count) return std::nullopt;
    registers_ |= 1U << index;
    return frame_.registers.saved[index];
  }

  const Frame& frame_;
  Memory& memory_;
  std::optional<Address> frame_base_;
  std::array<std::uint64_t, 16> stack_{};
  std::size_t depth_ = 0;
  SavedRegisterSet registers_ = 0;
  bool is_value_ = false;
};

/// Fills `out` from its start, and returns how many bytes are known.
std::size_t fill(std::span<std::byte> out, const Piece& piece, Machine& machine, Memory& memory) {
  const auto result = machine.run(piece.expression);
  std::span<const std::byte> known = piece.constant;
  if (result && result->is_value) {
    known = std::as_bytes(std::span{&result->number, 1});
  } else if (const std::byte* bytes = result ? memory.find(result->number, out.size()) : nullptr) {
    known = {bytes, out.size()};
  }
  known = known.first(std::min(known.size(), out.size()));
  std::ranges::copy(known, out.begin());
  return known.size();
}

// Where a vector's begin is spilled and its ends are at known offsets from that, Clang adds the
// offsets to the address of the spill, and not to its content.
void mend_spilled_vector(Local& vector, Address spill, Memory& memory) {
  const Address begin = load_word(address_of(vector.bytes.data()));
  for (const std::size_t offset : {8, 16}) {
    std::byte* const word = &vector.bytes[offset];
    const Address end = load_word(address_of(word));
    const Address meant = begin + (end - spill);
    const auto ends_storage = [&](Address at) {
      return at >= begin && memory.find(begin, at - begin) != nullptr;
    };
    if (end >= spill && !ends_storage(end) && ends_storage(meant)) {
      std::memcpy(word, &meant, sizeof meant);
    }
  }
}

}  // namespace

Location::Location(const Die& variable, const Die& function, Address pc, Address bias) {
  const auto place = variable.attribute(DW_AT_location);
  if (const auto constant = variable.attribute(DW_AT_const_value); constant && !place) {
    pieces_.push_back(read_constant(variable, *constant));
    return;
  }
  pieces_ = read_pieces(place, pc, bias);
  if (!place || pieces_.empty()) return;
  if (auto base = read_pieces(function.attribute(DW_AT_frame_base), pc, bias); !base.empty()) {
    frame_base_ = std::move(base.front().expression);
  }
  is_fixed_ = place->form != DW_FORM_sec_offset && place->form != DW_FORM_loclistx;
  const Expression& first = pieces_.front().expression;
  const std::uint8_t last = first.empty() ? 0 : first.back().code;
  is_static_ = is_fixed_ && (last == DW_OP_addr || last == DW_OP_form_tls_address ||
                             last == DW_OP_GNU_push_tls_address);
}

void Location::locate(Local& local, const Frame& frame, Memory& memory) const {
  if (pieces_.empty()) return;
  Machine machine{frame, memory, frame_base_};
  if (pieces_.front().size == 0) {
    if (const auto result = machine.run(pieces_.front().expression); result && !result->is_value) {
      local.place = Local::Place::memory;
      local.address = result->number;
      return;
    }
  }
  const std::uint64_t size = local.type->size;
  if (size > max_computed_bytes) return;

  local.bytes.resize(size);
  std::uint64_t known_end = 0;
  std::uint64_t offset = 0;
  for (const Piece& piece : pieces_) {
    const std::uint64_t length = std::min(piece.size == 0 ? size : piece.size, size - offset);
    if (const auto known =
            fill(std::span{local.bytes}.subspan(offset, length), piece, machine, memory)) {
      if (known_end < offset) local.missing.push_back({known_end, offset});
      known_end = offset + known;
      local.registers |= machine.registers();
    }
    offset += length;
  }
  if (known_end == 0) {
    local.bytes.clear();
    return;
  }
  if (known_end < size) local.missing.push_back({known_end, size});
  local.place = Local::Place::computed;
  if (local.type->form == Form::vector && local.type->anchor == 0) {
    const auto first = machine.run(pieces_.front().expression);
    if (first && !first->is_value) mend_spilled_vector(local, first->number, memory);
  }
}

}  // namespace perdure::detail::debug
