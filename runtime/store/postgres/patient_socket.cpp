#include "runtime/store/postgres/patient_socket.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>

namespace perdure::detail::pg {

PatientSocket::PatientSocket(PGconn* connection, Duration timeout)
    : connection_(connection), flags_(::fcntl(PQsocket(connection), F_GETFL)) {
  const int socket = PQsocket(connection);
  const timeval sending{0, std::clamp<std::int64_t>(timeout.count() / 16, 1, 999'999)};
  // libpq also reads after such a send.
  const timeval reading{0, 1};
  if (::setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &sending, sizeof sending) == 0 &&
      ::setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &reading, sizeof reading) == 0) {
    ::fcntl(socket, F_SETFL, flags_ & ~O_NONBLOCK);
  }
}

// If libpq has closed the socket meanwhile, this finds -1.
PatientSocket::~PatientSocket() { ::fcntl(PQsocket(connection_), F_SETFL, flags_); }

}  // namespace perdure::detail::pg
