#pragma once

// One statement on a libpq connection, and its result.

#include <perdure/error.hpp>
#include <perdure/task_info.hpp>

#include <libpq-fe.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace perdure::detail::pg {

/// Each is the bytes of a `text` or `bytea`, which the statement says by a cast.
using Parameters = std::vector<std::string_view>;

/// A count or a position as a `bigint`, which has no room for the upper half.
[[nodiscard]] std::int64_t clamped(std::uint64_t number);

/// A result in binary form.
class Rows {
 public:
  explicit Rows(PGresult* result) : result_(result, PQclear) {}

  [[nodiscard]] int size() const { return PQntuples(result_.get()); }
  [[nodiscard]] std::string_view bytes(int row, int column) const;

  /// Reads the columns of a row in order. A null leaves its value as it is.
  template <class... Values>
  void read(int row, Values&... values) const {
    int column = 0;
    (read_one(row, column++, values), ...);
  }

  /// The first column of every row.
  template <class Value>
  [[nodiscard]] std::vector<Value> column() const {
    std::vector<Value> values(static_cast<std::size_t>(size()));
    for (int row = 0; auto& value : values) read(row++, value);
    return values;
  }

 private:
  [[nodiscard]] std::int64_t integer(int row, int column) const;

  template <class Value>
  void read_one(int row, int column, std::optional<Value>& value) const {
    if (PQgetisnull(result_.get(), row, column) == 0) read_one(row, column, value.emplace());
  }

  template <class Value>
  void read_one(int row, int column, Value& value) const {
    if (PQgetisnull(result_.get(), row, column) != 0) return;
    if constexpr (std::is_same_v<Value, std::string>) {
      value = bytes(row, column);
    } else if constexpr (std::is_same_v<Value, std::vector<std::byte>>) {
      const auto content = std::as_bytes(std::span{bytes(row, column)});
      value.assign(content.begin(), content.end());
    } else if constexpr (std::is_same_v<Value, Duration> || std::is_same_v<Value, TimePoint>) {
      value = Value{Duration{integer(row, column)}};
    } else if constexpr (std::is_same_v<Value, AnyTimePoint>) {
      value = TimePoint{Duration{integer(row, column)}};
    } else {
      value = static_cast<Value>(integer(row, column));
    }
  }

  std::unique_ptr<PGresult, void (*)(PGresult*)> result_;
};

/// The transaction was rolled back to let another one through, and can run again at once.
class Contention : public Error {
 public:
  explicit Contention(const std::string& message) : Error{Errc::unavailable, message} {}
};

/// Throws `Contention`, or `Errc::unavailable` if the connection is no longer of use, which it is
/// not once the server has neither taken nor sent anything for `timeout`. A commit that a
/// synchronous standby has not confirmed is `Errc::unavailable` too.
Rows execute(PGconn* connection, const std::string& sql, const Parameters& parameters,
             Duration timeout);
/// The same for a statement that is sent as one message, which the server commits without a further
/// word from the client. Its result is text.
Rows execute_alone(PGconn* connection, const std::string& sql, Duration timeout);

/// A message of libpq's, on one line.
[[nodiscard]] std::string one_line(std::string_view message);

}  // namespace perdure::detail::pg
