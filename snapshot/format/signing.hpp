#pragma once

// A signed snapshot: an LZ4 frame between two skippable frames, of which the first names a key and
// the last has an HMAC of all before it.

#include <perdure/snapshot.hpp>

#include <functional>
#include <span>
#include <string_view>

#include "schema/base/bytes.hpp"

namespace perdure::detail {

/// What signing adds to a file.
constexpr std::size_t signature_bytes = 64;

/// What a signature covers besides the file, so that the file passes in one place only.
using Binding = std::span<const std::string_view>;

/// A key that only someone who can read all of an executable's `segments` has.
SnapshotKeys key_of_executable(std::span<const Bytes> segments);

/// Gives `out` all that `produce` gives its sink, signed if there are keys.
void write_signed(const SnapshotKeys& keys, Binding binding,
                  const std::function<void(const ByteSink&)>& produce, const ByteSink& out);

/// Whether `start` is the start of a signed file, as far as it goes.
bool starts_like_signed(Bytes start);

/// If there are keys, throws `Error` unless one of them signed `file` with `binding`.
void authenticate(Bytes file, const SnapshotKeys& keys, Binding binding);

/// The content of the signed file that begins with `start` and goes on in `rest`. If there are
/// keys, it is authenticated first, in the same private copy that is then decompressed.
ByteBuffer read_signed(Bytes start, const ByteSource& rest, const SnapshotKeys& keys);

}  // namespace perdure::detail
