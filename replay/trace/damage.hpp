#pragma once

#include <cstdint>
#include <filesystem>

#include "schema/text.hpp"

namespace perdure::detail {

/// Throws an `Error` about one place in one of a trace's files.
template <class... Parts>
[[noreturn]] void fail_at(Errc code, const std::filesystem::path& file, std::uint64_t offset,
                          const Parts&... parts) {
  fail(code, "cannot read the trace file ", file, " at offset ", offset, ": ", parts...);
}

}  // namespace perdure::detail
