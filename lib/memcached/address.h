#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sessiongate {

// One element of Options::servers.
struct ServerAddress {
  // Accepts "host", "host:port", "[::1]:port", "unix:/path" and "/path".
  [[nodiscard]] static std::optional<ServerAddress> parse(std::string_view text);

  [[nodiscard]] bool is_unix() const { return port == 0; }
  // The canonical form: equal for addresses that differ only in case, whitespace or a default port.
  [[nodiscard]] std::string to_string() const;

  std::string host;  // Or the socket's path.
  std::uint16_t port = 0;
};

}  // namespace sessiongate
