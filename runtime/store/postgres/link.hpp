#pragma once

#include <perdure/postgres.hpp>

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>

#include "runtime/store/postgres/address.hpp"
#include "runtime/store/postgres/statement.hpp"

namespace perdure::detail::pg {

using Json = nlohmann::json;

/// A connection to a store's primary, which is made again when it has broken. Its errors name the
/// store, and contention is retried here. For one thread at a time.
class Link {
 public:
  Link(const std::string& url, const PostgresOptions& options);
  ~Link();
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  Rows query(const std::string& sql, const Parameters& parameters = {});
  /// Runs a statement whose result is one boolean, through `execute_alone`.
  bool ask(const std::string& sql);

  struct Answer {
    nlohmann::json json;
    /// Owns `inputs`.
    Rows rows;
    std::string_view inputs;
  };
  /// Calls the procedure in sql/run.sql.
  Answer run(std::string_view operation, std::string_view args, std::string_view blob = {});

  /// From now on, `descriptor` becomes readable when work is announced to all or to `session`.
  /// Throws `Errc::invalid_argument` behind a pooler that would lose the announcements.
  void listen(std::int64_t session);
  /// It stays the same across reconnections. -1 before `listen`.
  [[nodiscard]] int descriptor() const { return poller_; }
  /// Clears `descriptor` of all that has been announced so far.
  void drain();

  /// Whether no statement has ever been cut off, so that none can still be on its way.
  [[nodiscard]] bool unbroken() const { return connections_ == 1 && connection_; }
  [[nodiscard]] const PostgresOptions& options() const { return options_; }

 private:
  template <class Execute>
  Rows exchange(const Execute& execute_on);
  void connect();
  void adopt(OwnedConnection connection);
  void subscribe(PGconn* connection);
  void watch(int descriptor) const;
  void set_socket_watched(bool watched) const;
  void read_unasked();
  void relay_notifications();

  Address address_;
  /// The last server that was the primary, and its place in the address. It is tried first.
  std::optional<Server> server_;
  std::size_t place_ = 0;
  PostgresOptions options_;
  std::string name_;
  OwnedConnection connection_{nullptr, PQfinish};
  std::uint64_t connections_ = 0;
  std::string channel_;
  /// An epoll set of the socket and `bell_`, an eventfd for the notifications that libpq has taken
  /// off the socket along with a result.
  int poller_ = -1;
  int bell_ = -1;
};

}  // namespace perdure::detail::pg
