#include "runtime/store/postgres/standby_watch.hpp"

#include <string_view>

#include "runtime/store/postgres/address.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::pg {

namespace {

PQnoticeReceiver receiver_of(PGconn* connection) {
  return PQsetNoticeReceiver(connection, nullptr, nullptr);
}

/// It takes no argument, and passes each notice on to the connection's notice processor.
PQnoticeReceiver default_receiver() {
  static const PQnoticeReceiver receiver =
      receiver_of(OwnedConnection{PQconnectStart("malformed"), PQfinish}.get());
  return receiver;
}

}  // namespace

StandbyWatch::StandbyWatch(PGconn* connection) {
  if (receiver_of(connection) != default_receiver()) return;
  connection_ = connection;
  PQsetNoticeReceiver(connection_, receive, this);
}

StandbyWatch::~StandbyWatch() {
  if (connection_ != nullptr) PQsetNoticeReceiver(connection_, default_receiver(), nullptr);
}

void StandbyWatch::check() const {
  if (!gave_up_) return;
  fail(Errc::unavailable,
       "the wait for a synchronous standby was cancelled, as by statement_timeout, so the commit "
       "is on the primary alone");
}

void StandbyWatch::receive(void* watch, const PGresult* notice) {
  const auto has = [&](int field, std::string_view value) {
    const char* found = PQresultErrorField(notice, field);
    return found != nullptr && found == value;
  };
  // It has no code of its own, and its text is in the server's language.
  if (has(PG_DIAG_SEVERITY_NONLOCALIZED, "WARNING") && has(PG_DIAG_SOURCE_FILE, "syncrep.c")) {
    static_cast<StandbyWatch*>(watch)->gave_up_ = true;
  }
  default_receiver()(nullptr, notice);
}

}  // namespace perdure::detail::pg
