#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "apache/client/authz_parameters.h"
#include "apache/client/decision_cache.h"
#include "apache/client/fastcgi.h"

namespace sessiongate::apache {

struct GateError {
  std::string reason;
};
using GateResult = std::variant<std::shared_ptr<const GateResponse>, GateError>;

// A per-process client for the gate's unix socket. Thread-safe. It connects on first use, so it may
// be constructed before a fork.
class GateClient {
 public:
  // Longer than the gate's own store timeout.
  static constexpr std::chrono::seconds kAuthzTimeout{5};
  // A login may queue behind others for password hashing.
  static constexpr std::chrono::seconds kPageTimeout{30};

  explicit GateClient(std::string socket_path);
  GateClient(const GateClient&) = delete;
  GateClient& operator=(const GateClient&) = delete;
  ~GateClient();

  enum class Reuse : bool { kNever, kWhereAllowed };
  [[nodiscard]] GateResult authorize_request(const AuthzParameters& params, Reuse reuse);

  // Never retries: the request may be a login, which is not idempotent.
  [[nodiscard]] GateResult fetch_page(const AuthzParameters& params,
                                      std::span<const Parameter> extra_parameters,
                                      std::string_view body) const;

  [[nodiscard]] const std::string& get_socket_path() const { return socket_path_; }

 private:
  class Connection;

  GateResult send_authz_request(std::string_view request);
  std::unique_ptr<Connection> take_idle_connection();

  std::string socket_path_;
  DecisionCache decision_cache_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_connections_;  // At most one per Apache thread.
};

}  // namespace sessiongate::apache
