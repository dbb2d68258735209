#pragma once

#include "lib/replication/cluster.h"
#include "lib/replication/repair/markers.h"
#include "lib/replication/repair/reports.h"

namespace sessiongate {

// Restores all replicas of every live session and its data, and writes tombstones for sessions
// without a quorum. Iterates by user, since a session that is in no index can never reach a quorum.
// `claim` must be acquired.
[[nodiscard]] RepairReport run_repair(Cluster& cluster, RepairClaim& claim,
                                      const RepairHooks& hooks);

}  // namespace sessiongate
