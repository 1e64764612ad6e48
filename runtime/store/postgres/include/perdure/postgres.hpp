#pragma once

// The shared store. Link perdure::postgres.

#include <perdure/detail/codec.hpp>
#include <perdure/store.hpp>
#include <perdure/task_info.hpp>

#include <string>
#include <string_view>

/// libpq's `PGconn`.
struct pg_conn;

namespace perdure {

struct PostgresOptions {
  /// Whether workers LISTEN for work. Behind a transaction pooler, that is refused at start.
  bool listen = true;
  /// How often a worker looks for work that it was not told of.
  Duration poll_interval = std::chrono::milliseconds{500};
  /// A server that neither takes nor answers a statement for this long counts as away.
  Duration answer_timeout = std::chrono::seconds{60};
};

/// A PostgreSQL database, in whose schema `perdure` any number of workers share their tasks. `url`
/// is any libpq connection string, of whose hosts the primary is used. The tables are created or
/// upgraded on first use.
[[nodiscard]] Store postgres(std::string_view url, const PostgresOptions& options = {});

/// Submits and signals as part of whatever transaction a service has open on its own connection, so
/// that they commit or roll back with it. The connection must be to the store's database, and is
/// used by one thread at a time.
///
/// A request that is refused (`Errc::conflict`, `unknown_task`, `invalid_state`, or a bad name or
/// payload) changes nothing, and the transaction can go on. An error from the server aborts the
/// transaction, as it would for any statement.
class PostgresTransaction {
 public:
  /// Does not take ownership, and sends nothing.
  explicit PostgresTransaction(pg_conn* connection) : connection_(connection) {}

  /// Returns false if `id` already has this same task.
  template <class... Inputs>
  bool submit(std::string_view name, std::string_view id, const Inputs&... inputs) {
    return submit(SubmitOptions{}, name, id, inputs...);
  }

  template <class... Inputs>
  bool submit(const SubmitOptions& options, std::string_view name, std::string_view id,
              const Inputs&... inputs) {
    return submit_json(options, name, id, detail::encode(inputs...));
  }

  /// The signal reaches the inbox when the transaction commits, unless the task has ended by then
  /// or has had one with the same name and `idempotency_key`.
  template <class T = detail::Nothing>
  void signal(std::string_view id, std::string_view name, const T& value = {},
              const SignalOptions& options = {}) {
    signal_json(id, name, detail::encode(value), options);
  }

 private:
  bool submit_json(const SubmitOptions& options, std::string_view name, std::string_view id,
                   std::string input);
  void signal_json(std::string_view id, std::string_view name, std::string payload,
                   const SignalOptions& options);

  pg_conn* connection_;
};

}  // namespace perdure
