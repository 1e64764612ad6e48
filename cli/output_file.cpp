#include "cli/output_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <random>
#include <utility>

#include "schema/text.hpp"

namespace perdure::detail {

OutputFile::OutputFile(std::filesystem::path path) : path_(std::move(path)) {
  struct stat existing {};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    file_.reset(std::fopen(path_.c_str(), "we"));
    check(file_ != nullptr);
    return;
  }
  check(exists ? access(path_.c_str(), W_OK) == 0 : errno == ENOENT);
  target_ = exists ? std::filesystem::canonical(path_) : path_;
  temporary_ = target_.parent_path() / concat(".perdure-", std::random_device{}(), ".tmp");
  file_.reset(std::fopen(temporary_.c_str(), "wxe"));
  check(file_ != nullptr);
  // Some file systems have no modes, and that is no reason to fail.
  if (exists) fchmod(fileno(file_.get()), existing.st_mode & ACCESSPERMS);
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::check(bool succeeded) const {
  if (!succeeded) fail_errno("cannot write ", path_);
}

void OutputFile::write(std::string_view text) {
  check(std::fwrite(text.data(), 1, text.size(), file_.get()) == text.size());
}

void OutputFile::commit() {
  check(std::fflush(file_.get()) == 0);
  if (temporary_.empty()) return;
  check(fsync(fileno(file_.get())) == 0 && std::rename(temporary_.c_str(), target_.c_str()) == 0);
  temporary_.clear();
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail_errno("cannot write to standard output");
  }
}

}  // namespace perdure::detail
