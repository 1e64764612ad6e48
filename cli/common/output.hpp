#pragma once

// Where commands write. A failure throws `Error` with `Errc::io`.

#include <filesystem>
#include <functional>
#include <string_view>

namespace perdure::detail {

using TextSink = std::function<void(std::string_view)>;

/// Writes what `produce` gives its sink to a file that the user named. Only that user can read
/// the file, even if it replaces one that others could. After a failure, an existing file is as it
/// was. A pipe or device is simply written.
void write_output(const std::filesystem::path& path,
                  const std::function<void(const TextSink&)>& produce);

/// Writes to standard output, and flushes it.
void print(std::string_view text);

}  // namespace perdure::detail
