#pragma once

#include "lib/replication/cluster.h"
#include "lib/replication/repair/reports.h"

namespace sessiongate {

// Queries the nodes sequentially, so each hung node adds a timeout.
[[nodiscard]] ClusterStatus read_cluster_status(Cluster& cluster);

}  // namespace sessiongate
