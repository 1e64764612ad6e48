#include "schema/base/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "schema/base/text.hpp"

namespace perdure::detail {

namespace fs = std::filesystem;

namespace {

/// Opens and locks the file in which a replacement is written. Its name is fixed, so that what a
/// killed writer leaves is reused and not piled up; the lock makes concurrent writers take turns.
File claim_draft(const fs::path& draft) {
  for (;;) {
    File file{draft, O_WRONLY | O_CREAT | O_NOFOLLOW};
    if (TEMP_FAILURE_RETRY(::flock(file.descriptor(), LOCK_EX)) != 0) fail_errno("locking failed");
    struct stat opened {};
    struct stat named {};
    if (::fstat(file.descriptor(), &opened) != 0) fail_errno("reading its status failed");
    // The writer before may have renamed it while this one waited.
    if (::lstat(draft.c_str(), &named) != 0 || named.st_ino != opened.st_ino) continue;
    if (opened.st_size == 0 && (opened.st_mode & (S_IRWXG | S_IRWXO)) == 0) return file;
    if (::unlink(draft.c_str()) != 0) fail_errno("removing ", draft.native(), " failed");
  }
}

void sync_folder(const fs::path& folder) { File{folder, O_RDONLY | O_DIRECTORY}.sync(); }

}  // namespace

File::File(const fs::path& path, int flags, unsigned mode)
    : descriptor_(
          static_cast<int>(TEMP_FAILURE_RETRY(::open(path.c_str(), flags | O_CLOEXEC, mode)))) {
  if (descriptor_ < 0) fail_errno("opening failed");
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

Bytes File::read(std::span<std::byte> room) const {
  std::size_t filled = 0;
  while (filled < room.size()) {
    const auto count = TEMP_FAILURE_RETRY(::read(descriptor_, &room[filled], room.size() - filled));
    if (count < 0) fail_errno("reading failed");
    if (count == 0) break;
    filled += static_cast<std::size_t>(count);
  }
  return room.first(filled);
}

void File::write(Bytes bytes) const {
  while (!bytes.empty()) {
    const auto count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) fail_errno("writing failed");
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void File::seek(std::uint64_t offset) const {
  if (::lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) fail_errno("seeking failed");
}

void File::resize(std::uint64_t size) const {
  if (::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail_errno("resizing failed");
}

void File::sync() const {
  if (::fsync(descriptor_) != 0) fail_errno("syncing failed");
}

void sync_folder_of(const fs::path& path) {
  std::error_code failure;
  const fs::path real = fs::canonical(path, failure);
  if (failure) fail(Errc::io, "finding its folder failed: ", failure.message());
  sync_folder(real.parent_path());
}

void replace_file(const fs::path& path, const std::function<void(const ByteSink&)>& produce) {
  // A symbolic link stays, and the file that it names is replaced.
  std::error_code failure;
  fs::path target = path;
  for (int links = 0; fs::is_symlink(target, failure); ++links) {
    if (links == MAXSYMLINKS) fail(Errc::io, "its symbolic links form a loop");
    target = target.parent_path() / fs::read_symlink(target, failure);
  }
  const auto status = fs::status(target, failure);
  if (!target.has_filename() || (fs::exists(status) && !fs::is_regular_file(status))) {
    fail(Errc::io, "it is not a regular file");
  }

  constexpr std::size_t max_stem_bytes = 240;
  const fs::path draft =
      target.parent_path() /
      concat('.', target.filename().native().substr(0, max_stem_bytes), ".draft");
  const File file = claim_draft(draft);
  try {
    produce([&](Bytes bytes) { file.write(bytes); });
    file.sync();
    if (std::rename(draft.c_str(), target.c_str()) != 0) fail_errno("renaming failed");
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
  sync_folder(target.has_parent_path() ? target.parent_path() : ".");
}

}  // namespace perdure::detail
