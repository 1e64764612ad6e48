#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

namespace perdure::detail {

/// A file that the user named for output. Until `commit` succeeds, an existing file stays as it
/// was. A pipe or device is simply written. Every member throws `Error` with `Errc::io`.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view text);
  void commit();

 private:
  void check(bool succeeded) const;

  std::filesystem::path path_;
  /// The file to replace, behind any symbolic links, and its replacement. Empty for a device.
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

/// Writes to standard output and flushes it. Throws `Error` with `Errc::io`.
void print(std::string_view text);

}  // namespace perdure::detail
