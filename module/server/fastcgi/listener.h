#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/unique_fd.h"

namespace sessiongate {

// Looks `name` up in the system's group database.
[[nodiscard]] std::optional<gid_t> find_group_id(const std::string& name);

struct ListenAddress {
  std::string text;  // As in the config.
  std::string path;  // Of a unix socket; empty for TCP.
  sockaddr_storage address{};
  socklen_t size = 0;

  // Returns std::nullopt if `path` is too long for a socket address.
  [[nodiscard]] static std::optional<ListenAddress> from_unix_path(const std::string& path);
  // Parses "127.0.0.1:9191" or "[::1]:9191".
  [[nodiscard]] static std::optional<ListenAddress> parse_tcp(const std::string& text);
};

// A non-blocking listening socket. libfcgi's equivalent exits on errors and deletes any existing
// file at the path.
class Listener {
 public:
  // Only `group` can connect to a unix socket. Without `group`, the directory's permissions control
  // access, unless they allow every user: then the socket is restricted to www-data or, failing
  // that, to the process's own group. Throws std::system_error.
  Listener(const ListenAddress& address, std::optional<gid_t> group);
  // Takes ownership of a socket that is already listening.
  explicit Listener(UniqueFd socket);
  ~Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  [[nodiscard]] int get_descriptor() const { return socket_.get(); }
  [[nodiscard]] bool is_listening_on(const ListenAddress& address) const;

 private:
  UniqueFd socket_;
  std::string path_;
};

// The sockets that systemd passed in, and a new one for each address that none of them listens on.
[[nodiscard]] std::list<Listener> open_listeners(const std::vector<ListenAddress>& addresses,
                                                 std::optional<gid_t> group);

}  // namespace sessiongate
