#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "snapshot/model/address.hpp"
#include "snapshot/model/description.hpp"
#include "snapshot/model/initialization.hpp"

namespace perdure::detail {

/// One live allocation, at a multiple of 16. No two touch, so a pointer one past a block's end is
/// in no other block.
struct Block {
  Address address = 0;
  std::uint64_t size = 0;

  [[nodiscard]] Range range() const { return {address, address + size}; }
};

/// How a block came to be.
struct BlockOrigin {
  std::uint64_t generation = 0;
  /// The return address of the call that allocated it.
  Address site = 0;
  std::uint64_t alignment = 0;
};

/// The most registers that a call preserves on any processor in snapshot/arch, which names them.
constexpr std::size_t max_saved_registers = 6;
/// Bit n stands for `Registers::saved[n]`.
using SavedRegisterSet = std::uint16_t;

/// The processor as a frame will find it when its pending call returns.
struct Registers {
  /// The return address.
  Address pc = 0;
  Address sp = 0;
  std::array<std::uint64_t, max_saved_registers> saved{};
};

/// One function activation on a suspended stack. Functions inlined into it share it.
struct Frame {
  Registers registers;
  /// The canonical frame address: the caller's stack pointer before the call.
  Address cfa = 0;
  /// The frame's stack bytes. Frames are listed innermost first, and together are `Image::stack`.
  Range memory;
};

/// Something of the process that a coroutine acquired and has not given back.
struct Holding {
  enum class Kind : std::uint8_t { lock, descriptor, coroutine };

  Kind kind = Kind::lock;
  /// The lock's address, the descriptor's number, or what a nested coroutine's handle points to.
  std::uint64_t handle = 0;
  /// The return address of the call that acquired it.
  Address site = 0;
};

/// A suspended coroutine as plain memory of this process, which stays still while this is in use.
struct Image : Description {
  /// The innermost frame's registers.
  Registers registers;

  /// Every live allocation, reachable or not, in address order. Each lies within one extent.
  std::vector<Block> blocks;
  std::function<BlockOrigin(const Block&)> origin_of;

  /// Where all coroutines of all processes keep their stacks and heaps.
  Range coroutine_area;
  std::vector<Holding> holdings;
  /// Those that are complete, and the latest to begin first.
  std::shared_ptr<const std::vector<Initialization>> initializations;

  /// Why it would resume wrongly, apart from what its memory shows. Each names a cause and a
  /// remedy, and completes "cannot snapshot: ...".
  std::vector<std::string> offences;
  /// The fields of a serialized `perdure.v1.Safety` that the runtime fills.
  std::string conditions;
};

}  // namespace perdure::detail
