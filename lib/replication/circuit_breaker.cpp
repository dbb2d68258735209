#include "lib/replication/circuit_breaker.h"

#include <algorithm>

namespace sessiongate {
namespace {

// The backoff is this multiple of the time that the failure blocked the caller, so a node that
// refuses connections is retried within milliseconds.
constexpr int kBackoffFactor = 50;

}  // namespace

CircuitBreaker::PooledConnection CircuitBreaker::acquire_connection(Priority priority, Uptime now,
                                                                    Uptime deadline) {
  PooledConnection pooled;
  {
    const std::scoped_lock lock(mutex_);
    if (failure_) {
      const bool bypass_backoff =
          priority == Priority::kProbe || (priority == Priority::kRequired && !failure_->timed_out);
      if (!bypass_backoff && now < next_probe_time_) return pooled;
      next_probe_time_ = std::min(deadline, failed_at_ + kMaxBreakerBackoff + probe_timeout_);
      pooled.is_probe = true;
    } else if (!idle_connections_.empty()) {
      pooled.connection = std::move(idle_connections_.back());
      idle_connections_.pop_back();
      return pooled;
    }
  }
  pooled.connection = node_.create_connection();
  return pooled;
}

void CircuitBreaker::release_connection(std::unique_ptr<NodeConnection> connection) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) idle_connections_.push_back(std::move(connection));
}

void CircuitBreaker::record_failure(NodeFailure failure, Duration blocked_time, Uptime now) {
  std::vector<std::unique_ptr<NodeConnection>> suspect_connections;  // Each could time out.
  const std::scoped_lock lock(mutex_);
  suspect_connections.swap(idle_connections_);
  failure_ = std::move(failure);
  failed_at_ = now;
  next_probe_time_ = now + std::min(blocked_time * kBackoffFactor, kMaxBreakerBackoff);
}

void CircuitBreaker::record_probe_success() {
  const std::scoped_lock lock(mutex_);
  failure_.reset();
}

std::optional<NodeFailure> CircuitBreaker::get_last_failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

}  // namespace sessiongate
