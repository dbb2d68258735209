#pragma once

#include <functional>
#include <vector>

#include "lib/encoding/session_record.h"
#include "lib/encoding/session_token.h"
#include "lib/replication/operation.h"
#include "lib/session/cache/lease.h"
#include "lib/session/protocol/results.h"
#include "lib/session/protocol/revocation.h"

namespace sessiongate {

// See SessionStore::replace_session.
struct NewSession {
  SessionId id;
  Profile profile;
  std::vector<SessionHandle> replaces;
  const SessionState* predecessor;  // May be null.
  std::function<bool()> confirm;    // May be empty.
};

// On success, also revokes the user's oldest sessions beyond `Options::max_sessions_per_user`.
[[nodiscard]] OrUnavailable<CreatedSession> start_session(Cluster& cluster, Lease& lease,
                                                          const SessionTokenCodec& codec,
                                                          NewSession requested);

// Oldest first. Includes sessions whose quorum read is inconclusive, so that their owner can revoke
// them.
[[nodiscard]] OrUnavailable<std::vector<Session>> list_sessions(Operation& operation,
                                                                const UserHash& user_hash);

}  // namespace sessiongate
