#pragma once

#include <cstdint>

namespace perdure::detail {

constexpr std::uint32_t snapshot_format_version = 1;

/// Blocks start on multiples of this, and the block table counts in it.
constexpr std::uint64_t block_unit_bytes = 16;

}  // namespace perdure::detail
