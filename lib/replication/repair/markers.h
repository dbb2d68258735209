#pragma once

#include <functional>
#include <optional>
#include <string>

#include "lib/encoding/ids.h"
#include "lib/encoding/marker.h"
#include "lib/replication/replica_set.h"

namespace sessiongate {

// Returns a default RepairMarker if the node has none.
[[nodiscard]] RepairMarker decode_repair_marker(ReplicaSet& record);

// Returns an error message if two nodes are the same memcached, as when it is listed by name and by
// address.
[[nodiscard]] std::optional<std::string> find_duplicate_node(Cluster& cluster);

// One repair's advisory lock on the markers. It only avoids duplicate work: concurrent repairs are
// safe.
class RepairClaim {
 public:
  explicit RepairClaim(Cluster& cluster) : cluster_(cluster) {}

  // Succeeds if some node's marker is missing or due, and no other process claims it first.
  [[nodiscard]] bool acquire_if_due();
  void acquire();

  // Call it frequently. A claim expires soon after its owner exits.
  void renew();

  // Skips markers that were lost or claimed by another process; those lead to another repair.
  void finish(bool complete, Duration next_repair_delay);
  void abandon();

 private:
  // Returns whether to write the marker.
  using Edit = std::function<bool(RepairMarker& marker, WallTime now)>;

  // Returns how many markers this claim owns afterwards, or 0 if it wrote none.
  std::size_t edit_markers(const Edit& edit, bool first_only = false);
  bool claim_marker(RepairMarker& marker, WallTime now) const;

  Cluster& cluster_;
  Nonce owner_ = generate_nonce();
  Uptime renewed_at_ = cluster_.get_clock().get_uptime();
};

}  // namespace sessiongate
