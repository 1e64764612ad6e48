#pragma once

// Room in $TMPDIR, or else /tmp, for what does not fit in memory. Failures are `Errc::io`.

#include <filesystem>
#include <memory>

#include "schema/base/file.hpp"

namespace perdure::detail {

/// A new private folder, which is removed with its content.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// An empty file with no name, so that even a killed process leaves nothing behind.
std::shared_ptr<const File> temporary_file();

/// Like `File::write`, with a message that says how to find more room.
void write_temporary(const File& file, Bytes bytes);

}  // namespace perdure::detail
