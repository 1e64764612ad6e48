#pragma once

#include <perdure/error.hpp>
#include <perdure/owner.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace perdure {

namespace detail {
class SavedState;
struct SnapshotAccess;
}  // namespace detail

struct SnapshotOptions {
  /// Saves every live allocation, for code that hides pointers by arithmetic.
  bool keep_unreachable = false;
  /// Refuses a coroutine that would resume wrongly. Turn it off only for a known false alarm.
  bool checks = true;
};

struct ResumeOptions {
  /// Refuses a snapshot that would run wrongly in this process, and traps its stale pointers.
  bool checks = true;
};

/// What a snapshot says of itself.
struct SnapshotInfo {
  std::string name;
  Owner owner;
  /// The GNU build id of the only executable that can resume it, in hex.
  std::string build_id;
  std::uint64_t stack_bytes = 0;
  /// The allocations that were saved.
  std::uint64_t blocks = 0;
  std::uint64_t block_bytes = 0;
  /// The live allocations that the coroutine could no longer reach.
  std::uint64_t blocks_left_out = 0;
  std::uint64_t bytes_left_out = 0;
};

/// The saved state of one suspended coroutine. Immutable, cheap to copy, and safe to share between
/// threads. It is executable content: resume only snapshots that you trust.
class Snapshot {
 public:
  /// Reads and verifies a whole file, from any build.
  ///
  /// Throws `Error` with `Errc::io`, `unrecognized`, `truncated`, `corrupt`, `unsupported` or
  /// `limit_exceeded`.
  static Snapshot load(const std::filesystem::path& path);

  /// As `load`, for a file's content in memory.
  static Snapshot from_bytes(std::span<const std::byte> bytes);

  /// Writes the snapshot to `path`, readable by its owner alone, blocking until it is durable.
  ///
  /// Throws `Error` with `Errc::io`. After that or a crash, an existing `path` holds the old
  /// snapshot or the new one, never a mixture.
  void save(const std::filesystem::path& path) const;

  /// What `save` would write.
  [[nodiscard]] std::vector<std::byte> to_bytes() const;

  [[nodiscard]] const SnapshotInfo& info() const noexcept;

  // Moving copies, so that no Snapshot is ever empty.
  Snapshot(const Snapshot&) = default;
  Snapshot& operator=(const Snapshot&) = default;
  ~Snapshot() = default;

 private:
  friend detail::SnapshotAccess;
  explicit Snapshot(std::shared_ptr<const detail::SavedState> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::SavedState> state_;
};

}  // namespace perdure
