#include <fastcgi.h>
#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <chrono>
#include <ctime>
#include <fstream>
#include <future>
#include <span>
#include <thread>

#include "lib/base/unique_fd.h"
#include "tests/bench/native/commands.h"
#include "tests/bench/native/logins.h"

namespace sessiongate::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr unsigned kConnections = 64;

struct EncodedRequest {
  std::string bytes;
  std::string expected;  // The header that names the user.
};

std::string encode_record(char type, const std::string& content) {
  const auto size = content.size();
  return std::string{FCGI_VERSION_1,          type, 0, 1, static_cast<char>(size >> 8),
                     static_cast<char>(size), 0,    0} +
         content;
}

std::string encode_param(std::string_view name, std::string_view value) {
  const auto encode_length = [](std::size_t size) {
    if (size < 128) return std::string(1, static_cast<char>(size));
    return std::string{'\x80', 0, static_cast<char>(size >> 8), static_cast<char>(size)};
  };
  return fmt::format("{}{}{}{}", encode_length(name.size()), encode_length(value.size()), name,
                     value);
}

EncodedRequest make_authz_request(const Login& login) {
  const std::string params =
      encode_param("REQUEST_METHOD", "GET") + encode_param("REQUEST_URI", "/static") +
      encode_param("REQUEST_SCHEME", "http") + encode_param("REMOTE_ADDR", "127.0.0.1") +
      encode_param("HTTP_HOST", "example.test") + encode_param("HTTP_COOKIE", login.cookie) +
      encode_param("SG_CHECK", "nginx") + encode_param("SG_APP", "bench");
  return {encode_record(FCGI_BEGIN_REQUEST, {0, FCGI_RESPONDER, FCGI_KEEP_CONN, 0, 0, 0, 0, 0}) +
              encode_record(FCGI_PARAMS, params) + encode_record(FCGI_PARAMS, "") +
              encode_record(FCGI_STDIN, ""),
          "SG-User: " + login.user + "\r\n"};
}

// One persistent connection, with one authorization request in flight.
class GateConnection {
 public:
  explicit GateConnection(const std::string& path)
      : socket_(check_syscall(socket(AF_UNIX, SOCK_STREAM, 0), "cannot open a socket")) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    check_syscall(connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address),
                  "cannot connect to " + path);
  }

  [[nodiscard]] int get_fd() const { return socket_.get(); }

  void send_request(const EncodedRequest& request) {
    pending_request_ = &request;
    received_ = 0;
    require(send(socket_.get(), request.bytes.data(), request.bytes.size(), MSG_NOSIGNAL) ==
                std::ssize(request.bytes),
            "cannot send a check");
  }

  // Returns true once the response is complete.
  bool receive_response() {
    const ssize_t size = recv(socket_.get(), &buffer_.at(received_), buffer_.size() - received_, 0);
    require(size > 0, "the gate closed a connection");
    received_ += static_cast<std::size_t>(size);
    const std::string_view response(buffer_.data(), received_);
    if (!response.ends_with(end_record_)) return false;
    require(response.find(pending_request_->expected) != std::string_view::npos,
            "a check got a wrong answer");
    return true;
  }

 private:
  UniqueFd socket_;
  std::string end_record_ =
      encode_record(FCGI_END_REQUEST, std::string(sizeof(FCGI_EndRequestBody), 0));
  const EncodedRequest* pending_request_ = nullptr;
  std::array<char, 4096> buffer_{};
  std::size_t received_ = 0;
};

// Returns the number of responses.
std::size_t send_requests_until(Clock::time_point end, const std::vector<EncodedRequest>& requests,
                                const std::vector<std::string>& sockets) {
  const UniqueFd poller(check_syscall(epoll_create1(0), "cannot create an epoll"));
  std::vector<GateConnection> connections;
  connections.reserve(kConnections);
  std::size_t sent_count = 0;
  for (unsigned index = 0; index < kConnections; ++index) {
    GateConnection& connection = connections.emplace_back(sockets[index % sockets.size()]);
    epoll_event event{.events = EPOLLIN, .data = {.u32 = index}};
    check_syscall(epoll_ctl(poller.get(), EPOLL_CTL_ADD, connection.get_fd(), &event),
                  "cannot poll");
    connection.send_request(requests[sent_count++ % requests.size()]);
  }
  std::array<epoll_event, kConnections> events{};
  while (Clock::now() < end) {
    const int ready = epoll_wait(poller.get(), events.data(), kConnections, 10'000);
    require(ready > 0, "the gate stopped answering");
    for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(ready))) {
      GateConnection& connection = connections[event.data.u32];
      if (connection.receive_response())
        connection.send_request(requests[sent_count++ % requests.size()]);
    }
  }
  return sent_count - kConnections;
}

}  // namespace

void run_authz_load(const std::string& logins_file, int seconds,
                    const std::vector<std::string>& sockets) {
  std::vector<EncodedRequest> requests;
  std::ifstream file(logins_file);
  for (Login login; file >> login.user >> login.cookie;)
    requests.push_back(make_authz_request(login));
  require(!requests.empty(), "the file of logins is empty or missing");

  const std::clock_t cpu_before = std::clock();
  const auto end = Clock::now() + std::chrono::seconds(seconds);
  std::vector<std::future<std::size_t>> clients(
      std::max(1U, std::thread::hardware_concurrency() / 2));
  for (auto& client : clients) {
    client =
        std::async(std::launch::async, [&] { return send_requests_until(end, requests, sockets); });
  }
  std::size_t response_count = 0;
  for (auto& client : clients) response_count += client.get();
  const double cpu_seconds = static_cast<double>(std::clock() - cpu_before) / CLOCKS_PER_SEC;
  fmt::print("{{\"rate\": {}, \"client\": {}}}\n", static_cast<double>(response_count) / seconds,
             cpu_seconds / seconds);
}

}  // namespace sessiongate::bench
