#include "cli/common/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "schema/base/file.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

void write_bytes(const std::filesystem::path& path,
                 const std::function<void(const ByteSink&)>& produce) {
  struct stat existing {};
  if (stat(path.c_str(), &existing) != 0) {
    replace_file(path, produce);
  } else if (S_ISREG(existing.st_mode)) {
    // Renaming over a read-only file would succeed.
    if (access(path.c_str(), W_OK) != 0) fail_errno("it is protected");
    replace_file(path, produce);
  } else {
    const File device{path, O_WRONLY};
    produce([&](Bytes bytes) { device.write(bytes); });
  }
}

}  // namespace

void write_output(const std::filesystem::path& path,
                  const std::function<void(const TextSink&)>& produce) {
  const auto produce_bytes = [&](const ByteSink& sink) {
    produce([&](std::string_view text) { sink(bytes_of(text)); });
  };
  explaining([&] { write_bytes(path, produce_bytes); }, "cannot write ", path);
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail_errno("cannot write to standard output");
  }
}

}  // namespace perdure::detail
