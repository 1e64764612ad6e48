#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/store/sqlite/locked_file.hpp"

namespace perdure::detail::sqlite_store {

/// A copy of a page of `store` with zeros in its unused middle, unless it needs none.
///
/// When SQLite moves rows between pages it leaves copies of them there, which `secure_delete` does
/// not erase when the rows are deleted.
std::optional<std::vector<std::uint8_t>> scrubbed(std::span<const std::uint8_t> page,
                                                  const LockedFile& store);

}  // namespace perdure::detail::sqlite_store
