#include "module/server/fastcgi/listener.h"

#include <fcntl.h>
#include <grp.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <filesystem>

#include "lib/http/url.h"
#include "module/base/log.h"

namespace sessiongate {
namespace {

// A complete request must fit in the kernel's buffer before it is read, and a complete response
// when it is written.
constexpr int kSocketBufferBytes = 200 * 1024;

const sockaddr* to_sockaddr(const ListenAddress& address) {
  return reinterpret_cast<const sockaddr*>(&address.address);
}

int open_socket(const ListenAddress& address) {
  return check_syscall(
      socket(address.address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
      "cannot listen on " + address.text);
}

// A socket that refuses connections is left over from a crash. Any other file at the path is kept.
void remove_stale_socket(const ListenAddress& address) {
  std::error_code ignored;
  if (!std::filesystem::is_socket(address.path, ignored)) return;
  const UniqueFd probe(open_socket(address));
  if (connect(probe.get(), to_sockaddr(address), address.size) < 0 && errno == ECONNREFUSED) {
    unlink(address.path.c_str());
  }
}

// Whether the directories above `path` let every local user reach it.
bool is_world_reachable(const std::string& path) {
  namespace fs = std::filesystem;
  for (fs::path ancestor = fs::canonical(path); ancestor.has_relative_path();) {
    ancestor = ancestor.parent_path();
    if ((fs::status(ancestor).permissions() & fs::perms::others_exec) == fs::perms::none) {
      return false;
    }
  }
  return true;
}

// A client of the socket can spoof any client address, so it is never open to every local user.
void set_socket_permissions(const std::string& path, std::optional<gid_t> group) {
  constexpr auto kSameOwner = static_cast<uid_t>(-1);
  mode_t mode = 0660;
  if (group) {
    check_syscall(chown(path.c_str(), kSameOwner, *group),
                  "cannot give " + path + " to socket_group");
  } else if (!is_world_reachable(path)) {
    mode = 0666;
  } else if (const auto web_group = find_group_id("www-data");
             !web_group || chown(path.c_str(), kSameOwner, *web_group) != 0) {
    log::warning(
        "only the gate's user and group can connect to {}; if the web server runs as "
        "another user, set socket_group to its group",
        path);
  }
  check_syscall(chmod(path.c_str(), mode), "cannot set the mode of " + path);
}

void set_option(int socket, int level, int option, int value) {
  check_syscall(setsockopt(socket, level, option, &value, sizeof value),
                "cannot set a socket option");
}

// Accepted connections inherit these.
void tune_tcp(int socket) {
  set_option(socket, SOL_SOCKET, SO_RCVBUF, kSocketBufferBytes);
  set_option(socket, SOL_SOCKET, SO_SNDBUF, kSocketBufferBytes);
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
}

}  // namespace

std::optional<gid_t> find_group_id(const std::string& name) {
  group entry{};
  group* found = nullptr;
  std::vector<char> members(std::size_t{1} << 20);
  getgrnam_r(name.c_str(), &entry, members.data(), members.size(), &found);
  return found == nullptr ? std::nullopt : std::optional(found->gr_gid);
}

std::optional<ListenAddress> ListenAddress::from_unix_path(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (path.size() >= sizeof address.sun_path) return std::nullopt;
  path.copy(address.sun_path, path.size());
  ListenAddress result{.text = "unix:" + path, .path = path, .size = sizeof address};
  std::memcpy(&result.address, &address, sizeof address);
  return result;
}

std::optional<ListenAddress> ListenAddress::parse_tcp(const std::string& text) {
  std::string host = strip_port(text);
  const std::string port = text.substr(std::min(text.size(), host.size() + 1));
  std::uint16_t number = 0;
  std::from_chars(port.data(), port.data() + port.size(), number);
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  if (host == "localhost") host = "127.0.0.1";

  addrinfo hints{};
  hints.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
  addrinfo* found = nullptr;
  if (number == 0 || getaddrinfo(host.c_str(), port.c_str(), &hints, &found) != 0) {
    return std::nullopt;
  }
  ListenAddress result{.text = text, .path = {}, .size = found->ai_addrlen};
  std::memcpy(&result.address, found->ai_addr, found->ai_addrlen);
  freeaddrinfo(found);
  return result;
}

Listener::Listener(const ListenAddress& address, std::optional<gid_t> group)
    : socket_(open_socket(address)) {
  const std::string error_message = "cannot listen on " + address.text;
  if (address.path.empty()) {
    set_option(socket_.get(), SOL_SOCKET, SO_REUSEADDR, 1);
    tune_tcp(socket_.get());
  } else {
    std::error_code reported_by_bind;
    std::filesystem::create_directories(std::filesystem::path(address.path).parent_path(),
                                        reported_by_bind);
    remove_stale_socket(address);
  }
  check_syscall(bind(socket_.get(), to_sockaddr(address), address.size), error_message);
  path_ = address.path;
  if (!path_.empty()) set_socket_permissions(path_, group);
  // nginx treats a full backlog as a server failure.
  check_syscall(listen(socket_.get(), 65535), error_message);
}

Listener::Listener(UniqueFd socket) : socket_(std::move(socket)) {
  check_syscall(fcntl(socket_.get(), F_SETFL, O_NONBLOCK), "cannot use a socket from systemd");
  if (sd_is_socket_inet(socket_.get(), AF_UNSPEC, SOCK_STREAM, 1, 0) > 0) tune_tcp(socket_.get());
}

bool Listener::is_listening_on(const ListenAddress& address) const {
  return (address.path.empty()
              ? sd_is_socket_sockaddr(socket_.get(), SOCK_STREAM, to_sockaddr(address),
                                      address.size, 1)
              : sd_is_socket_unix(socket_.get(), SOCK_STREAM, 1, address.path.c_str(), 0)) > 0;
}

Listener::~Listener() {
  if (!path_.empty()) unlink(path_.c_str());
}

std::list<Listener> open_listeners(const std::vector<ListenAddress>& addresses,
                                   std::optional<gid_t> group) {
  std::list<Listener> listeners;
  for (int remaining = sd_listen_fds(0); remaining > 0; --remaining) {
    listeners.emplace_back(UniqueFd(SD_LISTEN_FDS_START + remaining - 1));
  }
  for (const ListenAddress& address : addresses) {
    const auto matches_address = [&](const Listener& listener) {
      return listener.is_listening_on(address);
    };
    if (std::ranges::none_of(listeners, matches_address)) listeners.emplace_back(address, group);
  }
  return listeners;
}

}  // namespace sessiongate
