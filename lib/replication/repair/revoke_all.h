#pragma once

#include "lib/replication/cluster.h"
#include "lib/session/cache/lease.h"
#include "lib/session/protocol/results.h"

namespace sessiongate {

// See SessionStore::revoke_all_sessions. Continues after errors, and revokes every reachable
// session.
RevocationResult revoke_sessions_of_all_users(Cluster& cluster, Lease& lease);

}  // namespace sessiongate
