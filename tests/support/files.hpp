#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace perdure::test {

/// A new folder that is removed with its content.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view content);

std::vector<std::string> lines_of(const std::string& text);

std::filesystem::path source_dir();
std::filesystem::path build_dir();

/// The outside test files beside the checkout, which may be absent.
std::filesystem::path fixtures_dir();

/// The `perdure` command.
std::filesystem::path cli();

/// The four builds of a `perdure_program`: GCC and Clang, at -O0 and -O2.
std::vector<std::filesystem::path> builds_of(std::string_view program);

}  // namespace perdure::test
