#include "apache/client/gate_client.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "lib/base/unique_fd.h"

namespace sessiongate::apache {
namespace {

std::vector<Parameter> make_fastcgi_parameters(const AuthzParameters& params,
                                               std::span<const Parameter> extra_parameters) {
  std::vector<Parameter> parameters;
  parameters.reserve(params.size() + extra_parameters.size());
  for (std::size_t i = 0; i < params.size(); ++i) {
    parameters.push_back({kParameterSpecs[i].name, params[i]});
  }
  parameters.insert(parameters.end(), extra_parameters.begin(), extra_parameters.end());
  return parameters;
}

}  // namespace

// A blocking socket with timeouts, so that an authorization request costs two system calls.
class GateClient::Connection {
 public:
  Connection(const std::string& path, std::chrono::seconds timeout)
      : socket_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)), timeout_(timeout) {
    const timeval limit{.tv_sec = timeout.count(), .tv_usec = 0};
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    if (socket_.get() < 0 ||
        setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) != 0 ||
        setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) != 0 ||
        TEMP_FAILURE_RETRY(connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address),
                                   sizeof address)) != 0) {
      error_ = errno;
    }
  }

  // After a GateError the connection must not be reused: a late response may still arrive on it.
  GateResult send_request(std::string_view request) {
    if (socket_.get() < 0 || error_ != 0) return record_error(error_);
    const auto deadline = get_uptime() + timeout_;
    while (!request.empty()) {
      const ssize_t sent =
          TEMP_FAILURE_RETRY(send(socket_.get(), request.data(), request.size(), MSG_NOSIGNAL));
      if (sent < 0) return record_error(errno);
      request.remove_prefix(static_cast<std::size_t>(sent));
    }
    std::string received;
    while (get_uptime() < deadline) {
      const ssize_t count = recv(socket_.get(), buffer_.data(), buffer_.size(), 0);
      if (count < 0 && errno == EINTR) continue;
      if (count <= 0) return record_error(count == 0 ? ECONNRESET : errno);
      received.append(buffer_.data(), static_cast<std::size_t>(count));
      ParseResult parsed = parse_response(received);
      if (auto* response = std::get_if<GateResponse>(&parsed)) {
        return std::make_shared<const GateResponse>(std::move(*response));
      }
      if (const auto* malformed = std::get_if<Malformed>(&parsed)) {
        return GateError{std::string("the response is malformed: ") + malformed->reason};
      }
    }
    return record_error(ETIMEDOUT);
  }

  [[nodiscard]] bool is_closed_by_gate() const { return error_ == EPIPE || error_ == ECONNRESET; }

 private:
  GateError record_error(int error) {
    error_ = error == EAGAIN ? ETIMEDOUT : error;
    return {std::generic_category().message(error_)};
  }

  UniqueFd socket_;
  std::chrono::seconds timeout_;
  int error_ = 0;
  std::array<char, 8192> buffer_{};
};

GateClient::GateClient(std::string socket_path) : socket_path_(std::move(socket_path)) {}
GateClient::~GateClient() = default;

GateResult GateClient::authorize_request(const AuthzParameters& params, Reuse reuse) {
  const auto request_time = get_uptime();
  if (reuse == Reuse::kWhereAllowed) {
    if (auto cached_response = decision_cache_.find(params, request_time)) return cached_response;
  }
  constexpr auto kCaller = std::to_array<Parameter>({{"SG_CHECK", "module"}});
  GateResult result =
      send_authz_request(encode_authz_request(make_fastcgi_parameters(params, kCaller)));
  const auto* response = std::get_if<std::shared_ptr<const GateResponse>>(&result);
  if (response != nullptr && reuse == Reuse::kWhereAllowed) {
    decision_cache_.insert_if_cacheable(params, request_time, *response);
  }
  return result;
}

GateResult GateClient::fetch_page(const AuthzParameters& params,
                                  std::span<const Parameter> extra_parameters,
                                  std::string_view body) const {
  return Connection(socket_path_, kPageTimeout)
      .send_request(encode_page_request(make_fastcgi_parameters(params, extra_parameters), body));
}

GateResult GateClient::send_authz_request(std::string_view request) {
  std::unique_ptr<Connection> connection = take_idle_connection();
  GateResult result;
  if (connection) result = connection->send_request(request);
  // A pooled connection is stale after a gate restart. The request is idempotent, so retry it.
  if (!connection || connection->is_closed_by_gate()) {
    connection = std::make_unique<Connection>(socket_path_, kAuthzTimeout);
    result = connection->send_request(request);
  }
  if (!std::holds_alternative<GateError>(result)) {
    const std::scoped_lock lock(mutex_);
    idle_connections_.push_back(std::move(connection));
  }
  return result;
}

std::unique_ptr<GateClient::Connection> GateClient::take_idle_connection() {
  const std::scoped_lock lock(mutex_);
  if (idle_connections_.empty()) return nullptr;
  std::unique_ptr<Connection> connection = std::move(idle_connections_.back());
  idle_connections_.pop_back();
  return connection;
}

}  // namespace sessiongate::apache
