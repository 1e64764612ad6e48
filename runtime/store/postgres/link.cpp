#include "runtime/store/postgres/link.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "runtime/store/postgres/pooler.hpp"
#include "runtime/store/postgres/schema.hpp"
#include "schema/base/printable.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::pg {

namespace {

bool is_connected(const OwnedConnection& connection) {
  return PQstatus(connection.get()) == CONNECTION_OK;
}

/// Once a store has been open, whatever keeps a connection from being made may pass.
OwnedConnection reach(const Server& server, bool is_first) {
  const auto began = std::chrono::steady_clock::now();
  OwnedConnection connection = server.connect();
  // A ping of a server that has said nothing would wait as long again.
  const bool was_silent = std::chrono::steady_clock::now() - began >= std::chrono::seconds{5};
  Errc code = Errc::unavailable;
  if (!is_connected(connection) && is_first && !was_silent) {
    // libpq gives no code for a failed connection, but a ping tells whether the server is up.
    const PGPing ping = server.ping();
    if (ping == PQPING_NO_ATTEMPT) code = Errc::invalid_argument;
    if (ping == PQPING_OK) {
      code = Errc::io;
      // It may have come up in between.
      connection = server.connect();
    }
  }
  if (!is_connected(connection)) fail(code, one_line(PQerrorMessage(connection.get())));
  return connection;
}

}  // namespace

Link::Link(const std::string& url, const PostgresOptions& options)
    : address_(url), options_(options) {
  if (options.poll_interval <= Duration{} || options.answer_timeout <= Duration{}) {
    fail(Errc::invalid_argument, "poll_interval and answer_timeout must be positive");
  }
  explaining([&] { connect(); }, "cannot open the PostgreSQL store");
}

Link::~Link() {
  if (poller_ >= 0) ::close(poller_);
  if (bell_ >= 0) ::close(bell_);
}

void Link::connect() {
  const std::vector<Server> servers = address_.servers();
  std::string causes;
  // Any one server that may work later makes the whole worth trying again.
  std::optional<Errc> code;
  for (std::size_t tried = 0; tried < servers.size(); ++tried) {
    const std::size_t place = (place_ + tried) % servers.size();
    bool reached = false;
    try {
      OwnedConnection connection = reach(servers[place], connections_ == 0);
      reached = true;
      const std::string database =
          printable(concat('"', PQdb(connection.get()), "\" at ", PQhost(connection.get()), ':',
                           PQport(connection.get())));
      explaining([&] { adopt(std::move(connection)); }, database);
      name_ = "the PostgreSQL store " + database;
      place_ = place;
      server_ = servers[place];
      return;
    } catch (const Error& error) {
      // What a primary refuses, no other server may allow.
      if (reached && error.code() != Errc::unavailable) throw;
      if (code != Errc::unavailable) code = error.code();
      causes += concat(causes.empty() ? "" : "; ", error.what());
    }
  }
  fail(code.value_or(Errc::unavailable), causes);
}

void Link::adopt(OwnedConnection connection) {
  prepare_schema(connection.get(), options_.answer_timeout);
  if (!channel_.empty()) subscribe(connection.get());
  connection_ = std::move(connection);
  ++connections_;
}

template <class Execute>
Rows Link::exchange(const Execute& execute_on) {
  for (;;) {
    try {
      read_unasked();
      if (!connection_) connect();
      // Another thread may be waiting on `descriptor`, and an answer is no news for it.
      set_socket_watched(false);
      const auto finish = [](Link* link) {
        link->set_socket_watched(true);
        link->relay_notifications();
      };
      const std::unique_ptr<Link, decltype(finish)> finishing{this, finish};
      return execute_on(connection_.get());
    } catch (const Contention&) {
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    } catch (const Error& error) {
      if (error.code() == Errc::unavailable) connection_.reset();
      fail(error.code(), name_, ": ", error.what());
    }
  }
}

Rows Link::query(const std::string& sql, const Parameters& parameters) {
  return exchange(
      [&](PGconn* to) { return execute(to, sql, parameters, options_.answer_timeout); });
}

bool Link::ask(const std::string& sql) {
  const auto send = [&](PGconn* to) { return execute_alone(to, sql, options_.answer_timeout); };
  return exchange(send).bytes(0, 0) == "t";
}

Link::Answer Link::run(std::string_view operation, std::string_view args, std::string_view blob) {
  Rows rows = query("CALL perdure.run($1::text, $2::text::jsonb, $3::bytea, NULL, NULL)",
                    {operation, args, blob});
  const std::string_view answer = rows.bytes(0, 0);
  const std::string_view inputs = rows.bytes(0, 1);
  return {answer.empty() ? nlohmann::json{} : nlohmann::json::parse(answer), std::move(rows),
          inputs};
}

void Link::listen(std::int64_t session) {
  if (!options_.listen || !channel_.empty()) return;
  bool pooled = false;
  exchange([&](PGconn* connection) {
    pooled = server_ && pools_transactions(connection, *server_, options_.answer_timeout);
    return Rows{nullptr};
  });
  if (pooled) {
    fail(Errc::invalid_argument, name_,
         " is behind a pooler in transaction mode, where LISTEN cannot work; set "
         "PostgresOptions::listen to false, or use session mode");
  }
  if (poller_ < 0) poller_ = ::epoll_create1(EPOLL_CLOEXEC);
  if (bell_ < 0) bell_ = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (poller_ < 0 || bell_ < 0) fail_errno("cannot wait for ", name_);
  watch(bell_);
  channel_ = concat("perdure_", session);
  try {
    if (connection_) subscribe(connection_.get());
  } catch (const Error&) {
    // The next statement connects again, which subscribes or says why it cannot.
    connection_.reset();
  }
}

void Link::subscribe(PGconn* connection) {
  for (const std::string& channel : {std::string{"perdure"}, channel_}) {
    execute(connection, "LISTEN " + channel, {}, options_.answer_timeout);
  }
  watch(PQsocket(connection));
  // What was announced before now has been missed.
  ::eventfd_write(bell_, 1);
}

void Link::watch(int descriptor) const {
  epoll_event event{.events = EPOLLIN, .data = {}};
  if (::epoll_ctl(poller_, EPOLL_CTL_ADD, descriptor, &event) != 0) {
    fail_errno("cannot wait for ", name_);
  }
}

void Link::set_socket_watched(bool watched) const {
  if (channel_.empty()) return;
  // It fails only for a socket that has been closed, which has left the set.
  epoll_event event{.events = watched ? EPOLLIN : EPOLL_EVENTS{}, .data = {}};
  ::epoll_ctl(poller_, EPOLL_CTL_MOD, PQsocket(connection_.get()), &event);
}

void Link::drain() {
  read_unasked();
  eventfd_t rung = 0;
  if (bell_ >= 0) ::eventfd_read(bell_, &rung);
}

/// Also finds out that the server has closed an idle connection, before anything is sent on it.
void Link::read_unasked() {
  while (connection_) {
    pollfd socket{PQsocket(connection_.get()), POLLIN, 0};
    if (::poll(&socket, 1, 0) <= 0) return;
    if (PQconsumeInput(connection_.get()) == 0) {
      connection_.reset();
    } else {
      relay_notifications();
    }
  }
}

void Link::relay_notifications() {
  bool any = false;
  while (PGnotify* notification = PQnotifies(connection_.get())) {
    PQfreemem(notification);
    any = true;
  }
  if (any && bell_ >= 0) ::eventfd_write(bell_, 1);
}

}  // namespace perdure::detail::pg
