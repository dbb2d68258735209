#include "lib/replication/operation.h"

#include <algorithm>

namespace sessiongate {

Operation::Operation(Cluster& cluster, std::size_t required_replica_count)
    : cluster_(cluster),
      tolerated_failure_count_(cluster.get_replica_count() - required_replica_count),
      start_time_(cluster.get_clock().get_wall_time()),
      start_uptime_(cluster.get_clock().get_uptime()),
      deadline_(start_uptime_ + cluster.get_options().timeout),
      node_operations_(cluster.get_node_count()) {}

Operation::~Operation() {
  for (std::size_t node = 0; node < node_operations_.size(); ++node) {
    NodeOperation& node_operation = node_operations_[node];
    // After an exception a reply may be left unread.
    const bool is_reusable =
        node_operation.pooled.connection && node_operation.request.reads.empty();
    if (is_reusable)
      cluster_.get_breaker(node).release_connection(std::move(node_operation.pooled.connection));
  }
}

bool Operation::exchange_records(ReplicaSet& record) {
  return exchange_records(std::array{&record});
}

bool Operation::exchange_records(std::span<ReplicaSet* const> records) {
  if (is_past_deadline()) return false;
  for (ReplicaSet* record : records) add_to_requests(*record);
  acquire_connections();

  const auto has_pending_request = [](const NodeOperation& node_operation) {
    return !node_operation.unresponsive && !node_operation.request.reads.empty();
  };
  for (NodeOperation& node_operation : node_operations_) {
    if (has_pending_request(node_operation)) send_request(node_operation);
  }
  for (std::size_t node = 0; node < node_operations_.size(); ++node) {
    NodeOperation& node_operation = node_operations_[node];
    if (has_pending_request(node_operation)) complete_request(node);
    node_operation.request.writes.clear();
    node_operation.request.reads.clear();
    node_operation.next_reply_index = 0;
  }
  for (ReplicaSet* record : records) distribute_replies(*record);
  return true;
}

void Operation::add_to_requests(ReplicaSet& record) {
  record.seal_changes(cluster_.get_keyring());
  for (std::size_t replica = 0; replica < record.get_replica_count(); ++replica) {
    NodeOperation& node_operation = node_operations_[record.placement_.nodes[replica]];
    if (node_operation.unresponsive) continue;
    node_operation.request.reads.emplace_back(record.key_);
    const std::optional<ReplicaSet::Change>& change = record.changes_[replica];
    if (!change) continue;
    // A restarted node reuses cas tokens.
    const ReplicaSet::Replica& read = record.replicas_[replica];
    if (change->verb == Write::Verb::kCas &&
        read.connection_generation != node_operation.connection_generation)
      continue;
    node_operation.request.writes.push_back({.verb = change->verb,
                                             .key = record.key_,
                                             .value = change->sealed,
                                             .ttl = change->ttl,
                                             .cas = read.cas});
  }
}

void Operation::acquire_connections() {
  const auto acquire_missing = [&](CircuitBreaker::Priority priority) {
    std::size_t missing_count = 0;
    for (std::size_t node = 0; node < node_operations_.size(); ++node) {
      NodeOperation& node_operation = node_operations_[node];
      if (node_operation.pooled.connection || node_operation.request.reads.empty()) continue;
      node_operation.pooled = cluster_.get_breaker(node).acquire_connection(
          priority, cluster_.get_clock().get_uptime(), deadline_);
      node_operation.unresponsive = !node_operation.pooled.connection;
      missing_count += node_operation.unresponsive ? 1 : 0;
      // The node has missed writes. Deleting its marker makes the gates repair it.
      if (node_operation.pooled.is_probe) {
        node_operation.request.writes.push_back(
            {.verb = Write::Verb::kDelete, .key = cluster_.get_marker_key()});
      }
    }
    return missing_count;
  };
  const std::size_t missing_count = acquire_missing(probing_ ? CircuitBreaker::Priority::kProbe
                                                             : CircuitBreaker::Priority::kOptional);
  if (missing_count > 0 && count_unresponsive_nodes() > tolerated_failure_count_)
    acquire_missing(CircuitBreaker::Priority::kRequired);
}

void Operation::send_request(NodeOperation& node_operation) {
  node_operation.sent_at = cluster_.get_clock().get_uptime();
  node_operation.blocked_time = Duration::zero();
  if (node_operation.sent_at >= deadline_) {
    node_operation.failure =
        NodeFailure{.reason = "store.timeout expired before the request was sent"};
    return;
  }
  node_operation.failure = node_operation.pooled.connection->send(
      node_operation.request, compute_timeouts(node_operation, node_operation.sent_at));
  if (node_operation.failure)
    node_operation.blocked_time = cluster_.get_clock().get_uptime() - node_operation.sent_at;
}

void Operation::receive_reply(NodeOperation& node_operation) {
  if (node_operation.failure) return;
  const Uptime start = cluster_.get_clock().get_uptime();
  node_operation.failure = node_operation.pooled.connection->receive(
      node_operation.request, node_operation.reply, compute_timeouts(node_operation, start));
  if (node_operation.failure)
    node_operation.blocked_time = cluster_.get_clock().get_uptime() - start;
}

void Operation::complete_request(std::size_t node) {
  NodeOperation& node_operation = node_operations_[node];
  receive_reply(node_operation);
  if (node_operation.failure && !node_operation.failure->timed_out &&
      !node_operation.pooled.is_probe) {
    // The node may have restarted since the connection was opened. The writes may or may not have
    // run, so only the reads are retried: they show the caller which writes remain.
    ++node_operation.connection_generation;
    node_operation.request.writes.clear();
    send_request(node_operation);
    receive_reply(node_operation);
  }
  if (node_operation.failure) {
    node_operation.unresponsive = true;
    node_operation.pooled = {};
    const Uptime now = cluster_.get_clock().get_uptime();
    // An operation that reached its deadline must not open the breaker of a healthy node. Unsent
    // writes are still recorded as a failure, because the node's next probe triggers a repair.
    const bool hit_deadline =
        now >= deadline_ && now - node_operation.sent_at < cluster_.get_node_timeout();
    const bool unsent_writes =
        node_operation.sent_at >= deadline_ && !node_operation.request.writes.empty();
    if (!hit_deadline || unsent_writes)
      cluster_.get_breaker(node).record_failure(*node_operation.failure,
                                                node_operation.blocked_time, now);
  } else if (node_operation.pooled.is_probe) {
    node_operation.pooled.is_probe = false;
    cluster_.get_breaker(node).record_probe_success();
  }
}

void Operation::distribute_replies(ReplicaSet& record) {
  std::array<ReplicaSet::Response, kMaxReplicas> responses;
  for (std::size_t replica = 0; replica < record.get_replica_count(); ++replica) {
    NodeOperation& node_operation = node_operations_[record.placement_.nodes[replica]];
    if (node_operation.unresponsive) continue;
    responses[replica] = {.item = &node_operation.reply[node_operation.next_reply_index++],
                          .connection_generation = node_operation.connection_generation};
  }
  record.apply_responses(responses, cluster_.get_keyring());
}

std::size_t Operation::count_unresponsive_nodes() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(node_operations_, [](const NodeOperation& node_operation) {
        return node_operation.unresponsive || node_operation.failure;
      }));
}

IoTimeouts Operation::compute_timeouts(const NodeOperation& node_operation, Uptime now) const {
  const Duration remaining = std::max(deadline_ - now, Duration::zero());
  const Duration timeout = cluster_.get_node_timeout();
  // The nodes work in parallel, so the wait for one counts towards the timeout of the next.
  Duration idle_timeout = std::max(node_operation.sent_at + timeout - now, timeout / 4);
  if (count_unresponsive_nodes() >= tolerated_failure_count_) {
    // Not all of the remaining time: a revocation still needs time to write to the other nodes.
    idle_timeout = std::max(idle_timeout, remaining * 2 / 3);
  } else if (node_operation.pooled.is_probe && !probing_) {
    idle_timeout = std::min(idle_timeout, timeout / 2);
  }
  return {.idle = std::min(idle_timeout, remaining), .total = remaining};
}

Unavailable Operation::make_error() const {
  std::vector<std::string> causes;
  for (std::size_t node = 0; node < node_operations_.size(); ++node) {
    if (!node_operations_[node].unresponsive) continue;
    const std::optional<NodeFailure> failure = cluster_.get_breaker(node).get_last_failure();
    if (failure) causes.push_back(cluster_.get_node(node).get_name() + ": " + failure->reason);
  }
  if (!causes.empty()) return {"too few memcached nodes responded (" + join(causes, "; ") + ")"};
  if (is_past_deadline()) return {"the store operation exceeded store.timeout"};
  if (count_unresponsive_nodes() > 0) return {"too few memcached nodes responded"};
  return {"memcached rejected a write, or holds a record that this key file cannot unseal"};
}

}  // namespace sessiongate
