#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>

namespace perdure::detail {

/// A file or pipe of records of one size, read a bounded piece at a time.
class RecordFile {
 public:
  /// Gets whole records, 8-byte aligned, which are valid until it returns.
  using PieceSink = std::function<void(std::span<const std::byte>)>;

  /// Throws `Error`: `io`, or `truncated` if a file ends within a record.
  RecordFile(std::filesystem::path path, std::size_t record_bytes);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Nothing for a pipe, which can be read only once.
  [[nodiscard]] std::optional<std::uint64_t> n_records() const { return n_records_; }

  /// A file is mapped, so nobody may shorten it meanwhile. Throws as the constructor does.
  void read(const PieceSink& sink);

 private:
  void read_mapped(const PieceSink& sink, std::uint64_t total_bytes);
  void read_pipe(const PieceSink& sink);
  void require_whole_records(std::uint64_t total_bytes) const;

  std::filesystem::path path_;
  std::size_t record_bytes_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::optional<std::uint64_t> n_records_;
};

}  // namespace perdure::detail
