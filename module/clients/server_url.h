#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/config/config_file.h"

namespace sessiongate {

// scheme://user:password@host:port/path, with %-escapes decoded.
struct ServerUrl {
  [[nodiscard]] static std::optional<ServerUrl> parse(std::string_view text);

  std::string scheme;
  std::string user;
  std::string password;
  std::string host;
  int port = 0;  // 0 if the URL has no port.
  std::string path;
};

// An IPv6 `host` may be enclosed in brackets.
[[nodiscard]] bool is_loopback(std::string_view host);

// Reads `tls` from `section`. The default is true, except for a loopback host or a Unix socket
// without `ca_file`.
[[nodiscard]] bool read_tls(const ConfigTable& section, const ServerUrl& server);

// Reads `ca_file` from `section`. The default is the system's CA bundle.
[[nodiscard]] std::string read_ca_file(const ConfigTable& section);

}  // namespace sessiongate
