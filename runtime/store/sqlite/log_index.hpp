#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/store/sqlite/locked_file.hpp"

namespace perdure::detail::sqlite_store {

/// One connection's use of the file `-shm`, in which SQLite indexes its log and takes its locks.
/// https://sqlite.org/walformat.html describes it.
///
/// SQLite 3.7.0 to 3.51.2 loses commits if a writer starts the log over while another connection
/// begins a checkpoint: the checkpoint then marks the new log's frames as copied. Both are known
/// here by the locks that they ask for, and each gets the other's lock too. So the two never
/// overlap, even if one of them is another program's.
class LogIndex {
 public:
  explicit LogIndex(const LockedFile& store);

  /// Joins the index's users, the first of whom empties it. False if another is doing that now.
  bool attach();
  /// Null if the file does not have that region, and `extend` is false.
  std::byte* region(std::size_t number, std::size_t size, bool extend);

  /// A bit for each of SQLite's eight locks.
  using Slots = unsigned;
  bool try_lock(Slots slots, LockMode mode);
  void unlock(Slots slots);

  /// How far the log has been copied into the store's file. That file changes only while `copied`
  /// is behind `attempted`, and neither of them falls until `salt` changes.
  struct Progress {
    std::array<std::uint32_t, 2> salt{};
    std::uint32_t copied = 0;
    std::uint32_t attempted = 0;

    friend bool operator==(const Progress&, const Progress&) = default;
  };
  // These read the first region. Others may be changing it.
  [[nodiscard]] Progress progress() const;
  /// The size that the log has at least.
  [[nodiscard]] std::uint64_t committed_log_bytes() const;

  [[nodiscard]] std::uint64_t mapped_bytes() const { return mapped_bytes_; }
  [[nodiscard]] LockedFile& file() { return file_; }

 private:
  template <class Number>
  [[nodiscard]] Number number_at(std::size_t offset) const;

  LockedFile file_;
  std::vector<std::byte*> regions_;
  std::uint64_t mapped_bytes_ = 0;
  /// Those that SQLite has asked for.
  Slots exclusive_ = 0;
};

}  // namespace perdure::detail::sqlite_store
