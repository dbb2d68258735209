#pragma once

#include <span>
#include <vector>

#include "lib/replication/cluster.h"
#include "lib/replication/replica_set.h"
#include "sessiongate/session.h"

namespace sessiongate {

// State of one store operation: a connection per node, a deadline of `Options::timeout`, and the
// wall-clock time at construction.
class Operation {
 public:
  // `required_replica_count` is how many replicas of a record must respond. Once no further node
  // failure can be tolerated, the remaining nodes get a longer timeout.
  Operation(Cluster& cluster, std::size_t required_replica_count);
  ~Operation();
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  [[nodiscard]] Cluster& get_cluster() const { return cluster_; }

  // Both clocks are read once, at construction.
  [[nodiscard]] WallTime get_start_time() const { return start_time_; }
  [[nodiscard]] Uptime get_start_uptime() const { return start_uptime_; }

  [[nodiscard]] bool is_past_deadline() const {
    return cluster_.get_clock().get_uptime() >= deadline_;
  }

  // Makes the operation contact failed nodes too, ignoring their backoff.
  void enable_probing() { probing_ = true; }

  // Sends the queued writes of `records` and reads them again, in one round trip to all their nodes
  // in parallel. A node that fails is skipped for the rest of the operation. After the deadline it
  // sends nothing, leaves `records` unchanged and returns false.
  bool exchange_records(std::span<ReplicaSet* const> records);
  bool exchange_records(ReplicaSet& record);

  // Describes why the operation failed.
  [[nodiscard]] Unavailable make_error() const;

 private:
  // The operation's state for one node.
  struct NodeOperation {
    CircuitBreaker::PooledConnection pooled;
    bool unresponsive = false;
    unsigned connection_generation = 0;  // Counts reconnections.
    NodeRequest request;
    NodeReply reply;
    std::size_t next_reply_index = 0;
    std::optional<NodeFailure> failure;
    Uptime sent_at{0};
    Duration blocked_time{0};
  };

  void add_to_requests(ReplicaSet& record);
  void acquire_connections();
  void send_request(NodeOperation& node_operation);
  void receive_reply(NodeOperation& node_operation);
  void complete_request(std::size_t node);
  void distribute_replies(ReplicaSet& record);

  [[nodiscard]] std::size_t count_unresponsive_nodes() const;
  [[nodiscard]] IoTimeouts compute_timeouts(const NodeOperation& node_operation, Uptime now) const;

  Cluster& cluster_;
  std::size_t tolerated_failure_count_;
  WallTime start_time_;
  Uptime start_uptime_;
  Uptime deadline_;
  bool probing_ = false;
  std::vector<NodeOperation> node_operations_;
};

}  // namespace sessiongate
