#pragma once

#include <sqlite3.h>

#include <perdure/task_info.hpp>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace perdure::detail::sqlite_store {

class Database;

template <class T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

/// One execution of a cached statement. Text and bytes are bound without a copy, so they must
/// outlive it.
class Rows {
 public:
  template <class... Values>
  Rows(Database& database, sqlite3_stmt* statement, const Values&... values)
      : database_(database), statement_(statement) {
    [[maybe_unused]] int index = 0;
    (bind(++index, values), ...);
  }
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  ~Rows() { sqlite3_reset(statement_); }

  /// Moves to the next row, if there is one, and copies its first columns out.
  template <class... Columns>
  bool next(Columns&... columns) {
    if (!step()) return false;
    [[maybe_unused]] int index = 0;
    (read(index++, columns), ...);
    return true;
  }

 private:
  bool step();
  void check(int status);

  template <Number T>
  void bind(int index, T value) {
    check(sqlite3_bind_int64(statement_, index, static_cast<sqlite3_int64>(value)));
  }
  void bind(int index, Duration value) { bind(index, value.count()); }
  void bind(int index, TimePoint value) { bind(index, value.time_since_epoch()); }
  void bind(int index, std::string_view text);
  void bind(int index, std::span<const std::byte> bytes);
  template <class T>
  void bind(int index, const std::optional<T>& value) {
    value ? bind(index, *value) : check(sqlite3_bind_null(statement_, index));
  }

  template <Number T>
  void read(int index, T& value) {
    value = static_cast<T>(sqlite3_column_int64(statement_, index));
  }
  void read(int index, Duration& value);
  void read(int index, TimePoint& value);
  void read(int index, std::string& text);
  void read(int index, std::vector<std::byte>& bytes);
  template <class T>
  void read(int index, std::optional<T>& value) {
    value.reset();
    if (sqlite3_column_type(statement_, index) != SQLITE_NULL) read(index, value.emplace());
  }
  std::span<const std::byte> bytes_in(int index);

  Database& database_;
  sqlite3_stmt* statement_;
};

}  // namespace perdure::detail::sqlite_store
