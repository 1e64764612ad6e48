#pragma once

#include <perdure/task_info.hpp>

#include <libpq-fe.h>

namespace perdure::detail::pg {

/// After each send that a full socket cuts short, libpq moves all the rest to the front of its
/// buffer, which for a large message takes quadratic time. While this lives, a send waits for room
/// for a small part of `timeout`, so few are cut short.
class PatientSocket {
 public:
  PatientSocket(PGconn* connection, Duration timeout);
  ~PatientSocket();
  PatientSocket(const PatientSocket&) = delete;
  PatientSocket& operator=(const PatientSocket&) = delete;

 private:
  PGconn* connection_;
  int flags_;
};

}  // namespace perdure::detail::pg
