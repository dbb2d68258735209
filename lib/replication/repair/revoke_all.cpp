#include "lib/replication/repair/revoke_all.h"

#include "lib/base/text.h"
#include "lib/replication/repair/key_scan.h"
#include "lib/session/protocol/revocation.h"

namespace sessiongate {

RevocationResult revoke_sessions_of_all_users(Cluster& cluster, Lease& lease) {
  KeyScan key_scan;
  for (std::size_t node = 0; node < cluster.get_node_count(); ++node)
    key_scan.scan_node(cluster, cluster.get_node(node));
  RevocationResult result;
  if (!key_scan.errors.empty()) result.unconfirmed = Unavailable{join(key_scan.errors, "; ")};

  for (UserBatches batches(key_scan.users); !batches.is_finished();) {
    Operation operation(cluster, cluster.get_majority());
    UserRecordsMap users(operation);
    result.merge(tombstone_indexed_sessions(operation, batches.read_next_batch(users)));
  }
  Operation operation(cluster, cluster.get_majority());
  result.merge(publish_invalidation(operation, lease, std::span(&kAllUsers, 1)));
  return result;
}

}  // namespace sessiongate
