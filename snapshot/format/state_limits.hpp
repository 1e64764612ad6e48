#pragma once

// What keeps a small file from taking all the memory: LZ4 expands up to 255 times, and a parsed
// Protobuf message is up to a hundred times its encoding.

#include <cstddef>

#include "schema/base/bytes.hpp"

namespace perdure::detail {

/// Of all the fields of a State but its regions.
inline constexpr std::size_t max_tables_bytes = 2000 * 1024 * 1024;
/// Messages and strings, at any depth: of a State without its regions, and of its header.
inline constexpr std::size_t max_table_entries = std::size_t{1} << 22;
inline constexpr std::size_t max_header_entries = std::size_t{1} << 24;

/// Each throws `Errc::limit_exceeded` if the encoded message is past its limit, without parsing it.
void limit_table_entries(Bytes tables);
void limit_header_entries(Bytes header);

/// `read_lz4_frame` for a State. It throws `Errc::limit_exceeded` for one that would take over
/// three quarters of the available memory, and stops expanding content that is plainly no State.
ByteBuffer read_state_frame(Bytes start, const ByteSource& rest);

}  // namespace perdure::detail
