#pragma once

#include <filesystem>

#include "schema/trace_types.hpp"

namespace perdure::detail {

/// Reads a `metadata` file of at most 16 MiB, which must be just as `metadata_text` writes it.
///
/// Throws `Error`: `unsupported` for another tracer's or another version's, and otherwise
/// `unrecognized`, `truncated` or `corrupt`.
TraceDescription read_metadata(const std::filesystem::path& file);

}  // namespace perdure::detail
