#pragma once

#include <perdure/trace_reader.hpp>

#include <filesystem>
#include <memory>

#include "replay/trace/ctf_converter.hpp"

namespace perdure::detail {

struct ConvertedTrace {
  ConvertedDescription description;
  /// A temporary file.
  std::shared_ptr<const File> packets;
};

/// Runs `convert_ctf` in a child process with limits on memory and processor time. It throws what
/// that throws, and `Errc::corrupt` if the child crashes or reaches a limit.
ConvertedTrace convert_in_child(const std::filesystem::path& directory,
                                const replay::ProgressCallback& progress);

}  // namespace perdure::detail
