#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "runtime/store/sqlite/locked_file.hpp"
#include "runtime/store/sqlite/log_index.hpp"

namespace perdure::detail::sqlite_store {

/// Notices when a connection's three files stop being the store: its own, its log and the index.
/// SQLite would go on committing to a file that nobody can open again.
class FileWatch {
 public:
  /// Throws `Errc::io` if others are using some of the files that are now at the store's paths, but
  /// not all. SQLite would mix two stores, so it must not have read any of them yet.
  static void check_others(const LockedFile& store);

  /// Shows others that the files are in use. The caller has held `opening_byte` since it called
  /// `check_others`. `named` is the store's path as it was given, which may have symbolic links.
  FileWatch(LockedFile& store, LogIndex& index, std::filesystem::path named);
  FileWatch(const FileWatch&) = delete;
  FileWatch& operator=(const FileWatch&) = delete;
  ~FileWatch();

  struct Fault {
    std::string description;
    /// The files that the connection has open are as SQLite left them, wherever they are now.
    bool is_readable = false;
  };
  std::optional<Fault> find_fault();

 private:
  /// The store's file as it was when no checkpoint was under way.
  struct Sighting {
    LogIndex::Progress progress;
    std::uint64_t size = 0;
    std::int64_t modified_ns = 0;
    std::size_t hash_of_start = 0;
  };

  bool is_overwritten(Sighting now);
  [[nodiscard]] std::size_t hash_of_start() const;
  Fault condemn(std::string description);

  LockedFile& store_;
  LogIndex& index_;
  LockedFile log_;
  std::filesystem::path named_;
  std::optional<Sighting> last_;
};

}  // namespace perdure::detail::sqlite_store
