#include "runtime/store/postgres/statement.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <sstream>
#include <utility>

#include "runtime/store/postgres/patient_socket.hpp"
#include "runtime/store/postgres/standby_watch.hpp"
#include "schema/base/printable.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::pg {

namespace {

constexpr int binary_format = 1;
constexpr std::size_t large_parameter_bytes = std::size_t{1} << 20;

/// By the SQLSTATE's class, or by all of it. The first match counts.
constexpr std::pair<std::string_view, Errc> error_codes[] = {
    {"08", Errc::unavailable},      // The connection failed.
    {"0A", Errc::unsupported},      // The store has been upgraded.
    {"25006", Errc::unavailable},   // The server has become a standby.
    {"40", Errc::unavailable},      // The outcome is unknown.
    {"53", Errc::unavailable},      // No disk, memory or connection is left.
    {"55006", Errc::store_in_use},  // Workers of an older version are alive.
    {"57", Errc::unavailable},      // A shutdown, or a cancelled statement.
    {"58", Errc::unavailable},      // The server's own I/O failed.
    {"22", Errc::invalid_argument}, {"25", Errc::invalid_state},
    {"54", Errc::limit_exceeded},   {"XX", Errc::corrupt}};

[[noreturn]] void fail_connection(const PGconn* connection) {
  fail(Errc::unavailable, one_line(PQerrorMessage(connection)));
}

void check_result(const PGresult* result) {
  const ExecStatusType status = PQresultStatus(result);
  if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK) return;
  const char* field = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  // Only the server's errors have one.
  if (field == nullptr) fail(Errc::unavailable, one_line(PQresultErrorMessage(result)));

  const std::string_view state = field;
  const std::string message = one_line(PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
  if (state == "40001" || state == "40P01" || state == "55P03") throw Contention{message};
  const auto* known = std::ranges::find_if(
      error_codes, [&](const auto& row) { return state.starts_with(row.first); });
  fail(known != std::end(error_codes) ? known->second : Errc::io, message);
}

void await_result(PGconn* connection, Duration timeout) {
  const auto limit_ms = static_cast<int>(
      std::clamp<std::int64_t>(timeout.count() / 1000, 1, std::numeric_limits<int>::max()));
  for (;;) {
    const int unsent = PQflush(connection);
    if (unsent < 0) fail_connection(connection);
    if (PQisBusy(connection) == 0) return;
    pollfd socket{PQsocket(connection), static_cast<short>(POLLIN | (unsent != 0 ? POLLOUT : 0)),
                  0};
    if (TEMP_FAILURE_RETRY(::poll(&socket, 1, limit_ms)) == 0) {
      fail(Errc::unavailable, "the server has not answered for ", limit_ms, " ms");
    }
    if (PQconsumeInput(connection) == 0) fail_connection(connection);
  }
}

Rows last_result(PGconn* connection, Duration timeout) {
  StandbyWatch standby{connection};
  // A commit that fails comes as a second result.
  Rows rows{nullptr};
  const PGresult* last = nullptr;
  for (;;) {
    await_result(connection, timeout);
    PGresult* next = PQgetResult(connection);
    if (next == nullptr) break;
    rows = Rows{next};
    last = next;
  }
  check_result(last);
  standby.check();
  return rows;
}

}  // namespace

std::int64_t clamped(std::uint64_t number) {
  return static_cast<std::int64_t>(
      std::min<std::uint64_t>(number, std::numeric_limits<std::int64_t>::max()));
}

std::string_view Rows::bytes(int row, int column) const {
  return {PQgetvalue(result_.get(), row, column),
          static_cast<std::size_t>(PQgetlength(result_.get(), row, column))};
}

std::int64_t Rows::integer(int row, int column) const {
  const std::string_view big_endian = bytes(row, column);
  std::uint64_t value = static_cast<unsigned char>(big_endian.at(0)) < 0x80 ? 0 : ~std::uint64_t{0};
  for (const char byte : big_endian) value = value << 8 | static_cast<unsigned char>(byte);
  return static_cast<std::int64_t>(value);
}

Rows execute(PGconn* connection, const std::string& sql, const Parameters& parameters,
             Duration timeout) {
  std::vector<const char*> values;
  std::vector<int> lengths;
  std::optional<PatientSocket> patient;
  for (const std::string_view parameter : parameters) {
    // A null pointer would be SQL's null.
    values.push_back(parameter.empty() ? "" : parameter.data());
    lengths.push_back(static_cast<int>(parameter.size()));
    if (parameter.size() > large_parameter_bytes && !patient) patient.emplace(connection, timeout);
  }
  const std::vector<int> formats(parameters.size(), binary_format);
  if (PQsendQueryParams(connection, sql.c_str(), static_cast<int>(parameters.size()), nullptr,
                        values.data(), lengths.data(), formats.data(), binary_format) == 0) {
    fail_connection(connection);
  }
  return last_result(connection, timeout);
}

Rows execute_alone(PGconn* connection, const std::string& sql, Duration timeout) {
  if (PQsendQuery(connection, sql.c_str()) == 0) fail_connection(connection);
  return last_result(connection, timeout);
}

std::string one_line(std::string_view message) {
  std::istringstream words{std::string{message}};
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return printable(line);
}

}  // namespace perdure::detail::pg
