#include "lib/session/protocol/quorum_read.h"

#include <algorithm>
#include <array>
#include <functional>

#include "lib/replication/cluster.h"

namespace sessiongate {

QuorumResult compute_quorum_result(std::span<const ReplicaRead> reads, std::size_t quorum,
                                   WallTime now) {
  QuorumResult result;
  std::size_t unresponsive_count = 0;
  std::size_t indexed_count = 0;
  std::array<WallTime, kMaxReplicas> idle_expiries{};
  for (const ReplicaRead& read : reads) {
    if (!read.responded) ++unresponsive_count;
    if (read.record == nullptr) continue;
    if (read.record->tombstone) {
      result.tombstone = read.record;
      ++result.tombstone_count;
      continue;
    }
    const WallTime idle_expiry = read.record->times.idle_expiry;
    if (result.latest == nullptr || idle_expiry > result.latest->times.idle_expiry) {
      result.latest = read.record;
    }
    // A replica that is missing from its node's index could escape the revocation of all of a
    // user's sessions.
    if (read.indexed) idle_expiries[indexed_count++] = idle_expiry;
  }

  using Outcome = QuorumResult::Outcome;
  if (reads.size() - unresponsive_count < quorum) return result;
  if (result.tombstone_count > 0) {
    result.outcome = Outcome::kTombstoned;
  } else if (result.latest != nullptr && indexed_count >= quorum) {
    result.outcome = now < result.latest->times.idle_expiry ? Outcome::kLive : Outcome::kExpired;
    std::ranges::sort(idle_expiries, std::greater());
    result.quorum_idle_expiry = idle_expiries[quorum - 1];
  } else if (indexed_count == 0 || indexed_count + unresponsive_count < quorum) {
    result.outcome = Outcome::kNoQuorum;
  }
  return result;
}

}  // namespace sessiongate
