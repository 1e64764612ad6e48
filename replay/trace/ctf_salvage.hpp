#pragma once

#include "replay/trace/ctf_process.hpp"
#include "replay/trace/damage.hpp"

namespace perdure::detail {

/// Converts another producer's trace. libbabeltrace2 reads nothing of a damaged one, so then this
/// looks for the packets that it does read, converts those, and logs where the others are.
///
/// Throws `Error` if the metadata is unreadable, or if there is no room to convert.
ConvertedTrace convert_what_is_readable(const std::filesystem::path& directory, DamageLog& damage,
                                        const replay::ProgressCallback& progress);

}  // namespace perdure::detail
