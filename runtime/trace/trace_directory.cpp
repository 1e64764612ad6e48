#include "runtime/trace/trace_directory.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <ctime>

#include "runtime/trace/disk_cap.hpp"
#include "schema/base/text.hpp"
#include "schema/trace_types.hpp"

namespace perdure::detail {

namespace {

/// Each directory that is missing is private from its first moment. The others keep their modes.
std::error_code create_private_directories(const std::filesystem::path& path) {
  std::filesystem::path partial;
  for (const std::filesystem::path& name : path) {
    partial /= name;
    if (access(partial.c_str(), F_OK) != 0 && mkdir(partial.c_str(), 0700) != 0 &&
        errno != EEXIST) {
      return {errno, std::generic_category()};
    }
  }
  return {};
}

}  // namespace

TraceId new_trace_id() {
  TraceId id;
  if (getentropy(id.data(), id.size()) != 0) fail_errno("cannot choose an id for the trace");
  id[6] = (id[6] & 0x0F) | 0x40;
  id[8] = (id[8] & 0x3F) | 0x80;
  return id;
}

std::filesystem::path create_trace_directory(const std::filesystem::path& folder,
                                             const TraceId& id) {
  const std::time_t now = std::time(nullptr);
  std::tm utc{};
  std::array<char, 32> time{};
  std::strftime(time.data(), time.size(), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &utc));

  std::error_code error;
  std::filesystem::path path = std::filesystem::absolute(
      folder / concat(time.data(), '-', getpid(), '-', to_string(id).substr(0, 8)), error);
  if (!error) error = create_private_directories(path);
  if (error) fail(Errc::io, "cannot create a trace in ", folder, ": ", error.message());
  return path;
}

bool is_trace_directory_name(const std::string& name) {
  return fnmatch("+([0-9])T+([0-9])Z-+([0-9])-+([0-9a-f])", name.c_str(), FNM_EXTMATCH) == 0;
}

bool is_trace_file_name(const std::string& name) {
  return fnmatch("?(.)@(metadata|@(control|lost|thread+([0-9]))-+([0-9]))", name.c_str(),
                 FNM_EXTMATCH) == 0;
}

SegmentName::SegmentName(std::uint64_t tracefile, std::uint64_t segment) noexcept {
  if (tracefile < first_thread_tracefile) {
    std::snprintf(text_.data(), text_.size(), ".%s-%06" PRIu64,
                  tracefile == control_tracefile ? "control" : "lost", segment);
  } else {
    std::snprintf(text_.data(), text_.size(), ".thread%" PRIu64 "-%06" PRIu64,
                  tracefile - first_thread_tracefile, segment);
  }
}

int create_trace_file(const TraceDirectory& directory, const char* name,
                      std::size_t bytes) noexcept {
  // Passing this limit raises a signal that ends the process.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) {
    errno = EFBIG;
    return -1;
  }
  if (directory.cap != nullptr && !directory.cap->reserve(bytes)) {
    errno = EDQUOT;
    return -1;
  }
  const int file = openat(directory.descriptor, name, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (file >= 0) {
    const int error = posix_fallocate(file, 0, static_cast<off_t>(bytes));
    if (error == 0) return file;
    close(file);
    errno = error;
  }
  remove_trace_file(directory, name, bytes);
  return -1;
}

void remove_trace_file(const TraceDirectory& directory, const char* name,
                       std::size_t bytes) noexcept {
  const int error = errno;
  unlinkat(directory.descriptor, name, 0);
  if (directory.cap != nullptr) directory.cap->release(bytes);
  errno = error;
}

bool replace_metadata(const TraceDirectory& directory, std::string_view text,
                      std::size_t old_bytes) noexcept {
  const int file = create_trace_file(directory, ".metadata", text.size());
  if (file < 0) return false;
  // A write to a file is short only if the disk is full, and then sets no error of its own.
  errno = ENOSPC;
  const bool written = write(file, text.data(), text.size()) == std::ssize(text);
  if (close(file) != 0 || !written ||
      renameat(directory.descriptor, ".metadata", directory.descriptor, "metadata") != 0) {
    remove_trace_file(directory, ".metadata", text.size());
    return false;
  }
  if (directory.cap != nullptr) directory.cap->release(old_bytes);
  return true;
}

}  // namespace perdure::detail
