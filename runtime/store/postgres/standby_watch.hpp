#pragma once

#include <libpq-fe.h>

namespace perdure::detail::pg {

/// Notices that the server has given up waiting for a synchronous standby, as it does when the
/// statement is cancelled or times out. The commit then stands, and only a warning says so.
class StandbyWatch {
 public:
  /// It watches nothing if a service has set a notice receiver of its own, which could not be put
  /// back: libpq does not tell its argument.
  explicit StandbyWatch(PGconn* connection);
  ~StandbyWatch();
  StandbyWatch(const StandbyWatch&) = delete;
  StandbyWatch& operator=(const StandbyWatch&) = delete;

  /// Throws `Errc::unavailable` if the warning has come.
  void check() const;

 private:
  static void receive(void* watch, const PGresult* notice);

  PGconn* connection_ = nullptr;
  bool gave_up_ = false;
};

}  // namespace perdure::detail::pg
