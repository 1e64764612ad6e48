#pragma once

#include <filesystem>

namespace perdure::detail {

/// Throws `Errc::invalid_argument` if writing `output` would harm a trace of `input`, or any that
/// perdure recorded: a new file among its own is taken for a tracefile, and an old one is part of
/// it.
void refuse_inside_traces(const std::filesystem::path& input, const std::filesystem::path& output);

}  // namespace perdure::detail
