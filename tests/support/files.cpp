#include "tests/support/files.hpp"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

namespace perdure::test {

namespace fs = std::filesystem;

TempDir::TempDir() {
  std::string name = fs::temp_directory_path() / "perdure-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw std::system_error{errno, std::generic_category(), name};
  }
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string read_file(const fs::path& path) {
  std::ifstream in{path, std::ios::binary};
  if (!in) throw std::system_error{errno, std::generic_category(), path};
  std::ostringstream content;
  content << in.rdbuf();
  return content.str();
}

void write_file(const fs::path& path, std::string_view content) {
  std::ofstream out{path, std::ios::binary};
  if (!(out << content << std::flush)) {
    throw std::system_error{errno, std::generic_category(), path};
  }
}

std::vector<std::string> lines_of(const std::string& text) {
  std::istringstream in{text};
  std::vector<std::string> lines;
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

fs::path source_dir() { return PERDURE_SOURCE_DIR; }
fs::path build_dir() { return PERDURE_BUILD_DIR; }
fs::path fixtures_dir() { return source_dir().parent_path() / "shared" / "fixtures"; }
fs::path cli() { return build_dir() / "bin" / "perdure"; }

std::vector<fs::path> builds_of(std::string_view program) {
  std::vector<fs::path> builds;
  for (const char* compiler : {"GNU", "Clang"}) {
    for (const char* level : {"-O0", "-O2"}) {
      builds.push_back(build_dir() / "programs" / compiler / (std::string{program} + level));
    }
  }
  return builds;
}

}  // namespace perdure::test
