#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/web_server.h"

namespace sessiongate::test {

// Replaces the gate, to record Apache's requests and to send responses that the gate never would.
class FakeGate {
 public:
  // Maps the FastCGI parameters, passed as headers, to a CGI response. Runs on any thread.
  using Handler = std::function<std::string(const Message& request)>;

  // Allows the cookie "sessiongate=NAME" as the user NAME, in a group named after the app.
  static std::string allow_cookie_user(const Message& request);

  explicit FakeGate(Handler handler = allow_cookie_user);
  // Apache must have exited before this runs.
  ~FakeGate();
  FakeGate(const FakeGate&) = delete;
  FakeGate& operator=(const FakeGate&) = delete;

  [[nodiscard]] const GateAddress& get_address() const { return address_; }
  [[nodiscard]] int get_connection_count() const { return connection_count_; }
  // SG_APP of each request since the last call, joined with spaces.
  [[nodiscard]] std::string take_requested_apps();

 private:
  void accept_connections(const UniqueFd& listener);
  void serve_connection(Connection& connection);

  Handler handler_;
  TempDir directory_;
  GateAddress address_{.socket_path = directory_.get_path("gate.sock"),
                       .tcp = make_loopback_address(allocate_port())};
  UniqueFd unix_listener_ = listen_on("unix:" + address_.socket_path);
  UniqueFd tcp_listener_ = listen_on(address_.tcp);
  std::atomic<int> connection_count_ = 0;
  std::mutex mutex_;
  std::vector<std::string> requested_apps_;
  std::vector<std::jthread> acceptors_;
};

}  // namespace sessiongate::test
