#pragma once

#include <cstdint>
#include <functional>

#include "schema/base/bytes.hpp"

namespace perdure::detail {

/// Gives `out` one LZ4 frame, with a content checksum, of all that `produce` gives its sink.
void write_lz4_frame(const std::function<void(const ByteSink&)>& produce, const ByteSink& out);

/// Whether `start` is the start of an LZ4 frame, as far as it goes.
bool starts_like_lz4_frame(Bytes start);

/// Sees the content so far and the bytes that it came from, after each block, and throws to stop.
using ContentWatch = std::function<void(Bytes content, std::uint64_t compressed_bytes)>;

/// The content of the one checksummed frame that begins with `start` and goes on in `rest`. Memory
/// is taken as content appears, never on the word of a length in the frame.
ByteBuffer read_lz4_frame(Bytes start, const ByteSource& rest, const ContentWatch& watch);

}  // namespace perdure::detail
