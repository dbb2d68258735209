#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "lib/base/unique_fd.h"

// Addresses here are written as in the config: "127.0.0.1:80", "[::1]:80" or "unix:/a/path".

namespace sessiongate::test {

// Returns an unused port. Until this program exits, it is assigned neither to another test program
// nor to an outgoing connection.
[[nodiscard]] int allocate_port();

// Returns whether allocate_port() returned `port`.
[[nodiscard]] bool is_allocated_port(int port);

// "127.0.0.1:PORT"
[[nodiscard]] std::string make_loopback_address(int port);

[[nodiscard]] bool accepts_connections(const std::string& address);

// Returns a listening socket. If the caller ignores it, clients connect and get no response.
[[nodiscard]] UniqueFd listen_on(const std::string& address);

// A blocking stream. Reads throw if the peer sends nothing for kTestTimeout.
class Connection {
 public:
  explicit Connection(const std::string& address);
  explicit Connection(UniqueFd accepted);

  // Returns false if the peer has closed the connection.
  bool send(std::string_view bytes);
  void finish_sending();

  // These return fewer bytes than requested if the peer closes the connection first.
  [[nodiscard]] std::string read(std::size_t count);
  [[nodiscard]] std::string read_through(std::string_view end);
  [[nodiscard]] std::string read_to_end();
  // Returns the buffered bytes, or else the result of one recv().
  [[nodiscard]] std::string read_some();

 private:
  bool receive();
  std::string take_buffered(std::size_t count);

  UniqueFd socket_;
  std::string received_;
};

}  // namespace sessiongate::test
