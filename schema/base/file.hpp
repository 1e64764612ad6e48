#pragma once

#include <filesystem>
#include <functional>
#include <utility>

#include "schema/base/bytes.hpp"

namespace perdure::detail {

/// An open file descriptor. Each failure is `Errc::io`, with a message that leaves the file
/// unnamed.
class File {
 public:
  /// `flags` and `mode` are those of open(2).
  File(const std::filesystem::path& path, int flags, unsigned mode = 0600);
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&&) = delete;
  ~File();

  [[nodiscard]] int descriptor() const { return descriptor_; }

  /// Fills `room`, or as much of it as the file has left, and returns that part.
  [[nodiscard]] Bytes read(std::span<std::byte> room) const;
  void write(Bytes bytes) const;
  void seek(std::uint64_t offset) const;
  void resize(std::uint64_t size) const;
  void sync() const;

 private:
  int descriptor_;
};

/// Makes the creation of the file or folder that `path` leads to durable.
void sync_folder_of(const std::filesystem::path& path);

/// Durably replaces the file at `path` with all that `produce` gives its sink, which only its
/// owner can read. After any failure or crash, `path` holds its old content or the new, whole.
void replace_file(const std::filesystem::path& path,
                  const std::function<void(const ByteSink&)>& produce);

}  // namespace perdure::detail
