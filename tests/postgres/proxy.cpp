#include "tests/postgres/proxy.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "tests/support/catch.hpp"

namespace perdure::test {

namespace {

using SocketCall = int (*)(int, const sockaddr*, socklen_t);

/// A socket that is bound or connected to the PostgreSQL socket in `folder`, or -1.
int unix_socket(SocketCall call, const std::filesystem::path& folder) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  (folder / ".s.PGSQL.5432").string().copy(address.sun_path, sizeof address.sun_path - 1);
  const int socket = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return socket;
  ::close(socket);
  return -1;
}

/// Empty at the end.
std::string receive_some(int socket) {
  std::string bytes(1 << 16, '\0');
  bytes.resize(std::max<ssize_t>(0, ::read(socket, bytes.data(), bytes.size())));
  return bytes;
}

void send_all(int socket, std::string_view bytes) {
  ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

}  // namespace

Proxy::Proxy(std::filesystem::path server_folder)
    : server_folder_(std::move(server_folder)), listener_(unix_socket(::bind, folder_.path())) {
  REQUIRE(::listen(listener_, 16) == 0);
  acceptor_ = std::thread{[this] {
    std::vector<std::jthread> connections;
    for (int client = 0; (client = ::accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      connections.emplace_back([this, client] { serve(client); });
    }
  }};
}

Proxy::~Proxy() {
  release();
  ::shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  ::close(listener_);
}

std::string Proxy::route(const std::string& url) const {
  return url + "&host=" + folder_.path().string();
}

void Proxy::inject(Fault fault, std::string word) {
  const std::lock_guard lock{mutex_};
  fault_ = fault;
  word_ = std::move(word);
  released_ = false;
}

void Proxy::release() {
  released_ = true;
  released_.notify_all();
  holding_.wait(true);
}

Proxy::Fault Proxy::fault_for(std::string_view request) {
  const std::lock_guard lock{mutex_};
  if (fault_ == Fault::none || request.find(word_) == std::string_view::npos) return Fault::none;
  holding_ = fault_ == Fault::delay_request || fault_ == Fault::freeze;
  ++faults_;
  return std::exchange(fault_, Fault::none);
}

void Proxy::serve(int client) {
  constexpr std::size_t sync_message_bytes = 5;
  const int server = unix_socket(::connect, server_folder_);
  std::array<pollfd, 2> sockets{{{client, POLLIN, 0}, {server, POLLIN, 0}}};
  for (bool open = server >= 0; open && ::poll(sockets.data(), sockets.size(), -1) > 0;) {
    const bool asking = sockets[0].revents != 0;
    const std::string bytes = receive_some(asking ? client : server);
    const Fault fault = asking ? fault_for(bytes) : Fault::none;
    open = !bytes.empty() && (fault == Fault::none || fault == Fault::freeze);

    std::string_view rest = bytes;
    if (fault == Fault::freeze) {
      send_all(server, rest.substr(0, rest.size() - sync_message_bytes));
      rest.remove_prefix(rest.size() - sync_message_bytes);
    }
    if (fault == Fault::delay_request) ::shutdown(client, SHUT_RDWR);
    const bool holds = fault == Fault::delay_request || fault == Fault::freeze;
    if (holds) released_.wait(false);
    if (fault != Fault::lose_request) send_all(asking ? server : client, rest);
    if (fault == Fault::lose_answer || fault == Fault::delay_request) receive_some(server);
    if (holds) {
      holding_ = false;
      holding_.notify_all();
    }
  }
  ::close(client);
  ::close(server);
}

}  // namespace perdure::test
