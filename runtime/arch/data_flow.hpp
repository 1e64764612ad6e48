#pragma once

// Where one instruction takes data from and puts it, at any width.

#include <array>
#include <cstdint>
#include <optional>

#include "snapshot/model/address.hpp"

namespace perdure::detail {

/// A bit for each general register, each vector register, and the flags.
using Places = std::uint64_t;

struct DataFlow {
  Places reads = 0;
  Places writes = 0;
  /// The registers that make up the address of its memory operand.
  Places base = 0;
  Places index = 0;
  /// Computing an address counts as reading what is there.
  bool reads_memory = false;
  bool writes_memory = false;
  /// Tells the operands that are in the function's frame from one another.
  std::optional<std::int64_t> frame_slot;
};

DataFlow data_flow_at(Address instruction);

struct CallPlaces {
  /// In order.
  std::array<Places, 6> integer_arguments;
  Places vector_arguments;
  Places integer_result;
  Places vector_result;
  /// What a call leaves as it was.
  Places preserved;
};

extern const CallPlaces call_places;

}  // namespace perdure::detail
