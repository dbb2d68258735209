#pragma once

#include <optional>
#include <span>

#include "lib/encoding/ids.h"
#include "lib/replication/operation.h"
#include "lib/session/cache/lease.h"
#include "lib/session/protocol/results.h"
#include "lib/session/protocol/user_records.h"

// Each function needs an Operation that requires a majority of the replicas.
//
// A revocation may race the replacement of its session. The replacement stores the successor and
// then reads the old session; the revocation writes the tombstone and then reads the index. So one
// of them sees the other's write, and revokes the successor.

namespace sessiongate {

struct SessionHandle {
  SessionId id;
  UserHash user_hash;
};

RevocationResult revoke_sessions(Operation& operation, Lease& lease,
                                 std::span<const SessionHandle> sessions);
RevocationResult revoke_session_by_id(Operation& operation, Lease& lease, const SessionId& id);
RevocationResult revoke_user_sessions(Operation& operation, Lease& lease, const UserHash& user_hash,
                                      const std::optional<SessionId>& excluded);

// For a replacement, whose successor must not be revoked.
RevocationResult revoke_sessions_keep_successors(Operation& operation, Lease& lease,
                                                 std::span<const SessionHandle> sessions);

// Like revoke_user_sessions(), but the caller must publish the invalidation.
RevocationResult tombstone_indexed_sessions(Operation& operation,
                                            std::span<UserRecords* const> users,
                                            const std::optional<SessionId>& excluded = {});

// Invalidates the cached data of `user_hashes` in this process, then in all others.
RevocationResult publish_invalidation(Operation& operation, Lease& lease,
                                      std::span<const UserHash> user_hashes);

}  // namespace sessiongate
