#include "lib/memcached/admin_connection.h"

#include <netdb.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "lib/base/text.h"

namespace sessiongate {
namespace {

constexpr std::size_t kMaxLineBytes = 4096;

int connect_socket(const sockaddr* address, socklen_t size, Duration timeout) {
  const int connection = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connection < 0) return -1;
  const timeval limit{.tv_sec = timeout.count() / 1'000'000,
                      .tv_usec = timeout.count() % 1'000'000};
  setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);  // Bounds connect() too.
  if (connect(connection, address, size) == 0) return connection;
  close(connection);
  return -1;
}

}  // namespace

AdminConnection::AdminConnection(const ServerAddress& address, Duration timeout) {
  if (address.is_unix()) {
    sockaddr_un path{.sun_family = AF_UNIX, .sun_path = {}};
    address.host.copy(path.sun_path, sizeof path.sun_path - 1);
    socket_ = connect_socket(reinterpret_cast<const sockaddr*>(&path), sizeof path, timeout);
    return;
  }
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICHOST;
  addrinfo* found = nullptr;
  if (getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found) ==
      0) {
    socket_ = connect_socket(found->ai_addr, found->ai_addrlen, timeout);
    freeaddrinfo(found);
  }
}

AdminConnection::~AdminConnection() {
  if (socket_ >= 0) close(socket_);
}

bool AdminConnection::send_command(std::string_view command) const {
  const std::string line = std::string(command) + "\r\n";
  return socket_ >= 0 && ::send(socket_, line.data(), line.size(), MSG_NOSIGNAL) == ssize(line);
}

std::optional<std::string_view> AdminConnection::read_line() {
  std::size_t end = buffer_.find('\n', consumed_);
  while (end == std::string::npos) {
    buffer_.erase(0, consumed_);
    consumed_ = 0;
    if (buffer_.size() > kMaxLineBytes) return std::nullopt;
    std::array<char, 16384> chunk{};
    const ssize_t size = TEMP_FAILURE_RETRY(recv(socket_, chunk.data(), chunk.size(), 0));
    if (size <= 0) {
      timed_out_ = size < 0 && errno == EAGAIN;
      return std::nullopt;
    }
    buffer_.append(chunk.data(), static_cast<std::size_t>(size));
    end = buffer_.find('\n');
  }
  const std::string_view line = std::string_view(buffer_).substr(consumed_, end - consumed_);
  consumed_ = end + 1;
  return trim(line);
}

}  // namespace sessiongate
