#include "tests/support/network.h"

#include <netdb.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>
#include <mutex>
#include <set>
#include <stdexcept>
#include <vector>

#include "tests/support/wait.h"

namespace sessiongate::test {
namespace {

// Below Linux's ephemeral port range.
constexpr int kFirstPort = 20000;
constexpr int kBlockSize = 50;
constexpr int kBlockCount = 240;

std::mutex ports_mutex;
std::set<int> allocated_ports;

class Endpoint {
 public:
  explicit Endpoint(const std::string& address) {
    if (address.starts_with("unix:")) {
      sockaddr_un local{.sun_family = AF_UNIX, .sun_path = {}};
      address.copy(std::data(local.sun_path), sizeof local.sun_path - 1, std::strlen("unix:"));
      assign(&local, sizeof local);
      return;
    }
    const std::size_t colon = address.rfind(':');
    const std::string host =
        address.starts_with('[') ? address.substr(1, colon - 2) : address.substr(0, colon);
    addrinfo hints{};
    hints.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
    addrinfo* found = nullptr;
    if (getaddrinfo(host.c_str(), address.substr(colon + 1).c_str(), &hints, &found) != 0) {
      throw std::invalid_argument("not a numeric address: " + address);
    }
    assign(found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
  }

  [[nodiscard]] UniqueFd open_socket() const {
    return UniqueFd(
        check_syscall(socket(storage_.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  }
  [[nodiscard]] bool connect(const UniqueFd& socket) const {
    return ::connect(socket.get(), get_sockaddr(), size_) == 0;
  }
  [[nodiscard]] bool bind(const UniqueFd& socket) const {
    return ::bind(socket.get(), get_sockaddr(), size_) == 0;
  }

 private:
  void assign(const void* address, socklen_t size) {
    std::memcpy(&storage_, address, size);
    size_ = size;
  }
  [[nodiscard]] const sockaddr* get_sockaddr() const {
    return reinterpret_cast<const sockaddr*>(&storage_);
  }

  sockaddr_storage storage_{};
  socklen_t size_ = 0;
};

// A block of ports belongs to the process that binds the abstract socket named after it, which the
// kernel releases on any exit. Returns the block's first port.
int reserve_port_block() {
  static std::vector<UniqueFd> reservations;
  for (int attempt = 0; attempt < kBlockCount; ++attempt) {
    const int first = kFirstPort + ((getpid() + attempt) % kBlockCount * kBlockSize);
    const Endpoint name(std::string("unix:") + '\0' + "sessiongate-ports-" + std::to_string(first));
    UniqueFd reservation = name.open_socket();
    if (name.bind(reservation)) {
      reservations.push_back(std::move(reservation));
      return first;
    }
  }
  throw std::runtime_error("no free ports are left");
}

UniqueFd connect_to(const std::string& address) {
  const Endpoint endpoint(address);
  UniqueFd socket = endpoint.open_socket();
  if (!endpoint.connect(socket)) throw std::system_error(errno, std::generic_category(), address);
  return socket;
}

}  // namespace

int allocate_port() {
  static int next = 0;
  const std::scoped_lock lock(ports_mutex);
  while (true) {
    if (next % kBlockSize == 0) next = reserve_port_block();
    const int port = next++;
    const Endpoint endpoint(make_loopback_address(port));
    // This also skips a port with lingering connections, which not every server can bind.
    if (endpoint.bind(endpoint.open_socket())) {
      allocated_ports.insert(port);
      return port;
    }
  }
}

bool is_allocated_port(int port) {
  const std::scoped_lock lock(ports_mutex);
  return allocated_ports.contains(port);
}

std::string make_loopback_address(int port) { return "127.0.0.1:" + std::to_string(port); }

bool accepts_connections(const std::string& address) {
  const Endpoint endpoint(address);
  return endpoint.connect(endpoint.open_socket());
}

UniqueFd listen_on(const std::string& address) {
  const Endpoint endpoint(address);
  UniqueFd socket = endpoint.open_socket();
  const int on = 1;
  setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (!endpoint.bind(socket)) throw std::system_error(errno, std::generic_category(), address);
  check_syscall(listen(socket.get(), SOMAXCONN), "listen");
  return socket;
}

Connection::Connection(const std::string& address) : Connection(connect_to(address)) {}

Connection::Connection(UniqueFd accepted) : socket_(std::move(accepted)) {
  const timeval timeout{.tv_sec = kTestTimeout.count() / 1000, .tv_usec = 0};
  setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
}

bool Connection::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0 && (errno == EPIPE || errno == ECONNRESET)) return false;
    bytes.remove_prefix(static_cast<std::size_t>(check_syscall(static_cast<int>(sent), "send")));
  }
  return true;
}

void Connection::finish_sending() { shutdown(socket_.get(), SHUT_WR); }

std::string Connection::read(std::size_t count) {
  while (received_.size() < count && receive()) {
  }
  return take_buffered(count);
}

std::string Connection::read_through(std::string_view end) {
  while (received_.find(end) == std::string::npos) {
    if (!receive()) return take_buffered(received_.size());
  }
  return take_buffered(received_.find(end) + end.size());
}

std::string Connection::read_to_end() { return read(std::string::npos); }

std::string Connection::read_some() {
  if (received_.empty()) receive();
  return take_buffered(received_.size());
}

bool Connection::receive() {
  std::array<char, 16384> buffer{};
  const ssize_t count = TEMP_FAILURE_RETRY(recv(socket_.get(), buffer.data(), buffer.size(), 0));
  if (count == 0 || (count < 0 && errno == ECONNRESET)) return false;
  received_.append(buffer.data(),
                   static_cast<std::size_t>(check_syscall(static_cast<int>(count), "recv")));
  return true;
}

std::string Connection::take_buffered(std::size_t count) {
  std::string taken = received_.substr(0, count);
  received_.erase(0, count);
  return taken;
}

}  // namespace sessiongate::test
