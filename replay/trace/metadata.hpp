#pragma once

#include <filesystem>
#include <optional>

#include "schema/trace_types.hpp"

namespace perdure::detail {

struct Metadata {
  TraceDescription trace;
  bool big_endian = false;
};

/// Reads a `metadata` file of at most 16 MiB. Empty if it is another producer's. perdure's own must
/// be just as `metadata_text` writes it, apart from the byte order.
///
/// Throws `Error`: `unsupported` for a newer version, and otherwise `unrecognized`, `truncated` or
/// `corrupt`.
std::optional<Metadata> read_metadata(const std::filesystem::path& file);

}  // namespace perdure::detail
