#include "tests/support/fake_gate.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <optional>

#include "lib/base/text.h"
#include "tests/support/fastcgi.h"

namespace sessiongate::test {
namespace {

std::size_t take_number(std::string_view& bytes, std::size_t width) {
  std::size_t number = 0;
  for (const char byte : bytes.substr(0, width)) {
    number = (number << 8U) | static_cast<unsigned char>(byte);
  }
  bytes.remove_prefix(width);
  return number;
}

Message parse_pairs(std::string_view bytes) {
  const auto take_length = [&bytes] {
    return take_number(bytes, static_cast<unsigned char>(bytes[0]) < 0x80 ? 1 : 4) & 0x7fffffffU;
  };
  Message request;
  while (!bytes.empty()) {
    const std::size_t name = take_length();
    const std::size_t value = take_length();
    request.headers.emplace_back(bytes.substr(0, name), bytes.substr(name, value));
    bytes.remove_prefix(name + value);
  }
  return request;
}

std::optional<Message> read_request(Connection& connection) {
  std::string pairs;
  for (std::string header = connection.read(8); header.size() == 8; header = connection.read(8)) {
    std::string_view sizes = std::string_view(header).substr(4);
    const std::string content = connection.read(take_number(sizes, 2));
    (void)connection.read(take_number(sizes, 1));
    if (static_cast<fastcgi::Type>(header[1]) != fastcgi::Type::kParams) continue;
    if (content.empty()) return parse_pairs(pairs);
    pairs += content;
  }
  return std::nullopt;
}

}  // namespace

std::string FakeGate::allow_cookie_user(const Message& request) {
  const std::string cookie = request.get_header("HTTP_COOKIE");
  if (!cookie.starts_with("sessiongate=")) return "Status: 401 Unauthorized\r\n\r\nWho are you?";
  return fmt::format(
      "Status: 200 OK\r\nVariable-SG_USER: {0}\r\nVariable-SG_USER_FOR_{1}: {0}\r\n"
      "Variable-SG_GROUPS: {1}\r\n\r\n",
      cookie.substr(cookie.find('=') + 1), request.get_header("SG_APP"));
}

FakeGate::FakeGate(Handler handler) : handler_(std::move(handler)) {
  check_syscall(chmod(address_.socket_path.c_str(), 0666), "opening the socket to Apache's user");
  acceptors_.emplace_back([this] { accept_connections(unix_listener_); });
  acceptors_.emplace_back([this] { accept_connections(tcp_listener_); });
}

FakeGate::~FakeGate() {
  shutdown(unix_listener_.get(), SHUT_RDWR);
  shutdown(tcp_listener_.get(), SHUT_RDWR);
}

std::string FakeGate::take_requested_apps() {
  const std::scoped_lock lock(mutex_);
  return join(std::exchange(requested_apps_, {}), " ");
}

void FakeGate::accept_connections(const UniqueFd& listener) {
  std::vector<std::jthread> servers;
  while (true) {
    const int socket = accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC);
    if (socket < 0) return;
    ++connection_count_;
    servers.emplace_back([this, socket] {
      Connection connection{UniqueFd(socket)};
      serve_connection(connection);
    });
  }
}

void FakeGate::serve_connection(Connection& connection) {
  while (const std::optional<Message> request = read_request(connection)) {
    {
      const std::scoped_lock lock(mutex_);
      requested_apps_.push_back(request->get_header("SG_APP"));
    }
    connection.send(fastcgi::encode_record(fastcgi::Type::kStdout, handler_(*request)) +
                    fastcgi::encode_record(fastcgi::Type::kStdout, "") +
                    fastcgi::encode_record(fastcgi::Type::kEnd, std::string(8, '\0')));
  }
}

}  // namespace sessiongate::test
