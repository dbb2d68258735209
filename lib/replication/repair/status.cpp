#include "lib/replication/repair/status.h"

#include <algorithm>

#include "lib/replication/operation.h"
#include "lib/replication/repair/markers.h"

namespace sessiongate {
namespace {

NodeStatus read_node_status(Cluster& cluster, std::size_t node) {
  NodeStatus status{.name = cluster.get_node(node).get_name()};
  Operation operation(cluster, cluster.get_replica_count());
  operation.enable_probing();
  ReplicaSet record(cluster.get_marker_key(), Placement::make_single_node(node));
  operation.exchange_records(record);  // Connects, which must not count as latency.
  const Uptime start = cluster.get_clock().get_uptime();
  operation.exchange_records(record);
  if (const std::optional<NodeFailure> failure = cluster.get_breaker(node).get_last_failure()) {
    status.failure = failure->reason;
    return status;
  }
  status.latency = cluster.get_clock().get_uptime() - start;
  status.statistics = cluster.get_node(node).fetch_statistics(cluster.get_options().timeout);

  const RepairMarker marker = decode_repair_marker(record);
  if (marker.repaired_at != WallTime()) status.last_repair = marker.repaired_at;
  status.repairing = marker.running && operation.get_start_time() < marker.due_at;
  status.fully_replicated = marker.fully_replicated;
  return status;
}

std::optional<std::string> find_restart_risk(const std::vector<NodeStatus>& nodes) {
  if (nodes.size() == 1) return "there is only one node, so a restart logs everyone out";
  for (const NodeStatus& node : nodes) {
    if (node.failure) return node.name + " is down";
  }
  for (const NodeStatus& node : nodes) {
    if (node.fully_replicated) continue;
    if (!node.can_list_keys()) {
      return node.name +
             " does not list its keys, so only sessions in use have their replicas restored";
    }
    if (node.repairing) return "a repair is in progress; try again in a moment";
    return node.name +
           " may lack replicas; a running gate restores them, and so does `sessiongate cluster "
           "repair`";
  }
  return std::nullopt;
}

}  // namespace

ClusterStatus read_cluster_status(Cluster& cluster) {
  ClusterStatus status;
  for (std::size_t node = 0; node < cluster.get_node_count(); ++node) {
    status.nodes.push_back(read_node_status(cluster, node));
  }
  status.restart_risk = find_duplicate_node(cluster);
  if (!status.restart_risk) status.restart_risk = find_restart_risk(status.nodes);
  return status;
}

}  // namespace sessiongate
