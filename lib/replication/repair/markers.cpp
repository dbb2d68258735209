#include "lib/replication/repair/markers.h"

#include <algorithm>
#include <map>

#include "lib/replication/operation.h"

namespace sessiongate {
namespace {

constexpr Duration kClaimTtl = std::chrono::seconds(30);
constexpr Duration kClaimRenewalInterval = std::chrono::seconds(5);
constexpr std::chrono::days kMarkerTtl{1};

}  // namespace

RepairMarker decode_repair_marker(ReplicaSet& record) {
  const Decoded<RepairMarker> read(record);
  return read[0] != nullptr ? *read[0] : RepairMarker{};
}

// Each node's marker is sealed separately, so two distinct nodes never return the same bytes.
std::optional<std::string> find_duplicate_node(Cluster& cluster) {
  const NodeRequest request{.writes = {}, .reads = {cluster.get_marker_key()}};
  const IoTimeouts timeouts{.idle = cluster.get_node_timeout(),
                            .total = cluster.get_node_timeout()};
  std::map<std::string, std::string> names;
  for (std::size_t node_index = 0; node_index < cluster.get_node_count(); ++node_index) {
    Node& node = cluster.get_node(node_index);
    const std::unique_ptr<NodeConnection> connection = node.create_connection();
    NodeReply reply;
    if (connection->send(request, timeouts) || connection->receive(request, reply, timeouts))
      continue;
    const std::optional<Item>& marker = reply.front();
    if (!marker) continue;
    const auto [first, is_new] = names.try_emplace(marker->value, node.get_name());
    if (!is_new) {
      return first->second + " and " + node.get_name() + " are the same memcached; list it once";
    }
  }
  return std::nullopt;
}

bool RepairClaim::acquire_if_due() {
  // All processes try the same node first, so that only one succeeds.
  const auto claim_if_due = [&](RepairMarker& marker, WallTime now) {
    return marker.due_at <= now && claim_marker(marker, now);
  };
  if (edit_markers(claim_if_due, true) == 0) return false;
  edit_markers([&](RepairMarker& marker, WallTime now) {
    return marker.owner != owner_ && claim_marker(marker, now);
  });
  return true;
}

void RepairClaim::acquire() {
  edit_markers([&](RepairMarker& marker, WallTime now) {
    marker.fully_replicated = false;
    return claim_marker(marker, now);
  });
}

void RepairClaim::renew() {
  if (cluster_.get_clock().get_uptime() - renewed_at_ < kClaimRenewalInterval) return;
  renewed_at_ = cluster_.get_clock().get_uptime();
  edit_markers([&](RepairMarker& marker, WallTime now) {
    marker.due_at = now + kClaimTtl;
    return marker.owner == owner_;
  });
}

void RepairClaim::finish(bool complete, Duration next_repair_delay) {
  edit_markers([&](RepairMarker& marker, WallTime now) {
    marker.running = false;
    marker.fully_replicated = complete;
    marker.due_at = now + next_repair_delay;
    if (complete) marker.repaired_at = now;
    return marker.owner == owner_;
  });
}

void RepairClaim::abandon() {
  edit_markers([&](RepairMarker& marker, WallTime now) {
    marker.running = false;
    marker.due_at = now;
    return marker.owner == owner_;
  });
}

bool RepairClaim::claim_marker(RepairMarker& marker, WallTime now) const {
  marker.owner = owner_;
  marker.running = true;
  marker.due_at = now + kClaimTtl;
  return true;
}

// No retry: a marker that changed concurrently belongs to another process.
std::size_t RepairClaim::edit_markers(const Edit& edit, bool first_only) {
  Operation operation(cluster_, cluster_.get_quorum());
  const PerNodeRecords markers(cluster_, cluster_.get_marker_key());
  operation.exchange_records(markers.get_records());
  for (ReplicaSet* const record : markers.get_records()) {
    RepairMarker marker = decode_repair_marker(*record);
    if (edit(marker, operation.get_start_time()))
      record->queue_conditional_write(0, marker.encode(), kMarkerTtl);
    if (first_only && record->has_changes()) break;
  }
  if (!markers.has_changes() || !operation.exchange_records(markers.get_records())) return 0;
  return std::ranges::count(markers.get_records(), owner_,
                            [](ReplicaSet* record) { return decode_repair_marker(*record).owner; });
}

}  // namespace sessiongate
