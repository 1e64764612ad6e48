#pragma once

#include <sqlite3.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/store/sqlite/file_watch.hpp"
#include "runtime/store/sqlite/journal.hpp"
#include "runtime/store/sqlite/locked_file.hpp"
#include "runtime/store/sqlite/rows.hpp"
#include "runtime/store/sqlite/vfs.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::sqlite_store {

/// An open store: SQLite's handle, its statements and its locks. Statements run only while a
/// `Transaction` exists.
///
/// A store of an earlier version is migrated by the first write, so that looking at one does not
/// lock its own release out. Until then its file is open only during each transaction, since a
/// migration takes anyone who has it open for a process of that release.
class Database {
 public:
  /// A new store in memory.
  Database();
  /// Creates the store if the file is missing or empty. Throws as `Connection::open` does.
  explicit Database(const std::filesystem::path& path);
  ~Database() { close_file(); }

  template <class... Values>
  [[nodiscard]] Rows query(std::string_view sql, const Values&... values) {
    return Rows{*this, statement(sql), values...};
  }

  /// Returns how many rows changed.
  template <class... Values>
  int execute(std::string_view sql, const Values&... values) {
    query(sql, values...).next();
    return sqlite3_changes(handle_.get());
  }

  /// The first column of the first row, unless there is none or it is NULL.
  template <class T, class... Values>
  std::optional<T> value(std::string_view sql, const Values&... values) {
    std::optional<T> found;
    query(sql, values...).next(found);
    return found;
  }

  /// The first column of every row.
  template <class T, class... Values>
  std::vector<T> column(std::string_view sql, const Values&... values) {
    std::vector<T> found;
    auto rows = query(sql, values...);
    for (T one{}; rows.next(one);) found.push_back(one);
    return found;
  }

  template <class... Values>
  bool exists(std::string_view sql, const Values&... values) {
    return query(sql, values...).next();
  }

  /// The row id that the last INSERT gave.
  std::int64_t inserted() { return sqlite3_last_insert_rowid(handle_.get()); }

  /// Changes with each commit by anyone.
  struct Version {
    std::uint64_t own_commits = 0;
    /// SQLite's number, which changes with the commits of other handles.
    std::uint32_t of_others = 0;

    friend bool operator==(const Version&, const Version&) = default;
  };
  /// As of the start of the present transaction.
  Version version();

  /// A store in memory admits any worker, and the last to join prevails.
  void admit_worker();
  void dismiss_worker();

  /// Copies the log into the store's file and cuts it to nothing, outside any transaction. False if
  /// a reader has needed it for five seconds.
  bool empty_log();

  /// As messages give it.
  [[nodiscard]] const std::string& name() const { return name_; }
  Journals& journals() { return journals_; }

  [[noreturn]] void fail_with(int status);
  /// Runs `decode`, and names the store in its errors.
  template <class Decode>
  void decoding(const Decode& decode) const {
    explaining(decode, "store ", name_, " has a damaged journal");
  }

 private:
  friend class Transaction;

  struct Close {
    void operator()(sqlite3* handle) const { sqlite3_close(handle); }
    void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
  };

  enum class Purpose : std::uint8_t { reading, writing };

  /// For every connection to the file, including one that migrates it.
  static constexpr const char* file_settings = "PRAGMA synchronous=FULL; PRAGMA secure_delete=ON";

  /// Opens the file unless it is open, and checks the files if that is due.
  void prepare(Purpose purpose);
  void open_file(Purpose purpose);
  void close_file() noexcept;
  void open_handle(const char* filename, const char* vfs);
  void open_file_handle();
  void close_handle() noexcept;
  void check_header();
  void check_version(std::int64_t version) const;
  void create_tables();
  /// Leaves the handle closed.
  void migrate();
  void use_log();
  /// Throws `Errc::io`, from then on, once a file is no longer the store's.
  void check_files();
  /// The last task's key and the log's last row, which only ever rise.
  using Counters = std::pair<std::int64_t, std::int64_t>;
  Counters read_counters();
  /// Does as `check_files` if another program has put an older state into the files.
  void check_counters();

  sqlite3_stmt* statement(std::string_view sql);
  void run_script(const char* sql);
  void begin_write(bool sync);
  void finish_write();
  void end_transaction() noexcept;
  /// The write-ahead log, or null.
  sqlite3_file* log_file();
  void sync_folder();
  /// Only while this connection has the write lock.
  void rewrite_log();
  // These two return SQLite's status, and never wait for a reader.
  int checkpoint(int mode);
  int try_to_empty_log();
  void keep_log_short();

  std::string name_;
  std::filesystem::path named_path_;
  /// It has no symbolic link in it, and is empty for a store in memory.
  std::filesystem::path path_;
  std::mutex mutex_;
  std::optional<LockedFile> file_;
  std::optional<Vfs> vfs_;
  std::unique_ptr<sqlite3, Close> handle_;
  /// Set once the file is open for good.
  std::optional<FileWatch> watch_;
  std::optional<FileWatch::Fault> fault_;
  std::chrono::steady_clock::time_point files_checked_at_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Close>, std::less<>> statements_;
  Journals journals_{*this};
  std::uint64_t commits_ = 0;
  std::optional<Version> version_;
  /// As of the last synced commit, and `Version::of_others` when they were last compared.
  Counters acknowledged_;
  std::uint32_t counters_version_ = 0;
  bool syncing_ = true;
  bool waits_for_locks_ = true;
  bool folder_is_synced_ = false;
  /// A sync has failed since the log was last written whole.
  bool log_is_in_doubt_ = false;
  /// The length of the log after the last commit, or 0 if that wrote nothing.
  int log_pages_ = 0;
};

/// Has the database to itself in this connection, and rolls back unless it is committed.
class Transaction {
 public:
  enum class Kind : std::uint8_t {
    read,
    /// Outlasts the process.
    write,
    /// Outlasts the machine, with every commit before it, even if it changes nothing itself.
    synced_write,
  };

  Transaction(Database& database, Kind kind);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() { database_.end_transaction(); }

  void commit() { database_.finish_write(); }

 private:
  Database& database_;
  std::lock_guard<std::mutex> turn_;
};

}  // namespace perdure::detail::sqlite_store
