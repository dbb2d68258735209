#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "lib/replication/node.h"

namespace sessiongate {

// The maximum time for which a process skips a failed node before it retries.
constexpr Duration kMaxBreakerBackoff = std::chrono::seconds(1);

// The connection pool and circuit breaker of one node. After a failure it provides no connections
// during a backoff, so a hung node costs a process one timeout. Thread-safe.
class CircuitBreaker {
 public:
  enum class Priority : std::uint8_t {
    kOptional,  // The caller can succeed without this node.
    kRequired,  // It cannot, so a node that failed without a timeout is retried.
    kProbe,     // A health check, which ignores the backoff.
  };

  struct PooledConnection {
    std::unique_ptr<NodeConnection> connection;  // Null if the node is to be skipped.
    bool is_probe = false;  // Half-open probe: the caller must report the result.
  };

  // Other callers skip the node during a half-open probe, but only until kMaxBreakerBackoff plus
  // `probe_timeout` after the failure. Repair relies on that bound.
  CircuitBreaker(Node& node, Duration probe_timeout) : node_(node), probe_timeout_(probe_timeout) {}

  [[nodiscard]] PooledConnection acquire_connection(Priority priority, Uptime now, Uptime deadline);
  void release_connection(std::unique_ptr<NodeConnection> connection);

  // `blocked_time` is how long the failure blocked the caller.
  void record_failure(NodeFailure failure, Duration blocked_time, Uptime now);
  void record_probe_success();

  // Returns the last failure, or std::nullopt once a probe has succeeded.
  [[nodiscard]] std::optional<NodeFailure> get_last_failure() const;

 private:
  Node& node_;
  Duration probe_timeout_;
  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<NodeConnection>> idle_connections_;
  std::optional<NodeFailure> failure_;
  Uptime failed_at_{0};
  Uptime next_probe_time_{0};
};

}  // namespace sessiongate
