#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <string_view>
#include <thread>

#include "tests/support/network.h"

namespace sessiongate::test {

// Forwards all traffic between clients and a server. It must outlive its clients.
class TcpProxy {
 public:
  // Receives a client's bytes before they are forwarded. Runs on that client's thread, and may
  // block to delay them.
  using Inspector = std::function<void(std::string_view bytes)>;
  // Returns bytes that the client receives ahead of the server's response to `request`.
  using Injector = std::function<std::string(std::string_view request)>;

  TcpProxy(const std::string& address, const std::string& server, Inspector inspect = {},
           Injector inject = {});
  ~TcpProxy();
  TcpProxy(const TcpProxy&) = delete;
  TcpProxy& operator=(const TcpProxy&) = delete;

  [[nodiscard]] int get_connection_count() const { return connection_count_; }

 private:
  void accept_connections(const std::string& server);

  Inspector inspect_;
  Injector inject_;
  UniqueFd listener_;
  std::atomic<int> connection_count_ = 0;
  std::jthread acceptor_;
};

}  // namespace sessiongate::test
