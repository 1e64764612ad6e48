#include "replay/trace/temporary.hpp"

#include <fcntl.h>

#include <cstdlib>
#include <string>
#include <system_error>

#include "schema/base/text.hpp"

namespace perdure::detail {

TemporaryFolder::TemporaryFolder() {
  std::error_code problem;
  std::string name = std::filesystem::temp_directory_path(problem) / "perdure-XXXXXX";
  if (problem) fail(Errc::io, "cannot use the temporary folder; set TMPDIR: ", problem.message());
  if (mkdtemp(name.data()) == nullptr) fail_errno("cannot create ", name, "; set TMPDIR");
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::shared_ptr<const File> temporary_file() {
  const TemporaryFolder folder;
  return explaining(
      [&] { return std::make_shared<File>(folder.path() / "file", O_RDWR | O_CREAT); },
      "cannot create a temporary file in ", folder.path());
}

void write_temporary(const File& file, Bytes bytes) {
  explaining([&] { file.write(bytes); },
             "cannot write a temporary file; set TMPDIR to a folder with room");
}

}  // namespace perdure::detail
