#include "lib/session/protocol/revocation.h"

#include <algorithm>
#include <cstdint>

#include "lib/session/cache/invalidation_log.h"
#include "lib/session/protocol/expiry.h"

namespace sessiongate {
namespace {

using UserSpan = std::span<UserRecords* const>;

enum class RevocationScope : std::uint8_t { kAll, kSuccessors };

bool has_family_member(const UserRecords& user, const SessionId& id) {
  const auto first = user.get_sessions().lower_bound(get_family_id(id));
  return first != user.get_sessions().end() && get_family_id(first->first) == get_family_id(id);
}

// Reads the indexes again and revokes the sessions that are new in them. Returns the users that had
// any.
std::vector<UserRecords*> revoke_newly_indexed(Operation& operation, UserSpan users,
                                               RevocationScope scope,
                                               const std::optional<SessionId>& excluded) {
  std::vector<UserRecords*> changed;
  if (!UserRecords::read_indexes(operation, users)) return changed;
  for (UserRecords* user : users) {
    const std::size_t known_count = user->get_sessions().size();
    for (const UserIndex::Entry& entry : user->get_index_entries()) {
      if (excluded != entry.id &&
          (scope == RevocationScope::kAll || has_family_member(*user, entry.id))) {
        user->get_or_add_session(entry.id).request_revocation();
      }
    }
    if (user->get_sessions().size() > known_count) changed.push_back(user);
  }
  UserRecords::reconcile_replicas(operation, changed);
  return changed;
}

// New logins are not revoked, because a continuous stream of them could prevent termination.
void revoke_successors(Operation& operation, std::vector<UserRecords*> users,
                       const std::optional<SessionId>& excluded = {}) {
  while (!users.empty())
    users = revoke_newly_indexed(operation, users, RevocationScope::kSuccessors, excluded);
}

RevocationResult make_revocation_result(const Operation& operation, UserSpan users) {
  RevocationResult result;
  bool confirmed = true;
  for (const UserRecords* user : users) {
    for (const auto& [id, session] : user->get_sessions()) {
      if (session.was_live()) ++result.session_count;
      confirmed = confirmed && session.get_quorum_result().tombstone_count >=
                                   operation.get_cluster().get_majority();
    }
  }
  if (!confirmed) result.unconfirmed = operation.make_error();
  return result;
}

// Must be the last step: a process that read the invalidation earlier could cache a live record
// again.
RevocationResult publish_revocation(RevocationResult result, Operation& operation, Lease& lease,
                                    UserSpan users) {
  std::vector<UserHash> user_hashes;
  for (const UserRecords* user : users) user_hashes.push_back(user->get_user_hash());
  result.merge(publish_invalidation(operation, lease, user_hashes));
  return result;
}

void write_tombstones(UserRecordsMap& users, std::span<const SessionHandle> sessions) {
  for (const SessionHandle& session : sessions)
    users[session.user_hash].get_or_add_session(session.id).request_revocation();
  users.reconcile_replicas();
}

}  // namespace

RevocationResult revoke_sessions(Operation& operation, Lease& lease,
                                 std::span<const SessionHandle> sessions) {
  UserRecordsMap users(operation);
  write_tombstones(users, sessions);
  // The cookie of a session that was replaced earlier must not revoke its successor.
  std::vector<UserRecords*> racing;
  std::ranges::copy_if(users.get_users(), std::back_inserter(racing), [](const UserRecords* user) {
    return std::ranges::any_of(user->get_sessions(),
                               [](const auto& entry) { return entry.second.was_live(); });
  });
  revoke_successors(operation, std::move(racing));
  return publish_revocation(make_revocation_result(operation, users.get_users()), operation, lease,
                            users.get_users());
}

RevocationResult revoke_sessions_keep_successors(Operation& operation, Lease& lease,
                                                 std::span<const SessionHandle> sessions) {
  UserRecordsMap users(operation);
  write_tombstones(users, sessions);
  return publish_revocation(make_revocation_result(operation, users.get_users()), operation, lease,
                            users.get_users());
}

RevocationResult revoke_session_by_id(Operation& operation, Lease& lease, const SessionId& id) {
  // An id does not determine the placement of its session, so all nodes are queried.
  const Cluster& cluster = operation.get_cluster();
  const PerNodeRecords records(cluster, cluster.get_key_names().make_key(RecordKind::kSession, id));
  const WallTime keep_until =
      compute_max_idle_expiry(cluster.get_options(), operation.get_start_time());
  std::size_t missing_count = cluster.get_node_count();
  while (operation.exchange_records(records.get_records())) {
    missing_count = 0;
    for (ReplicaSet* const record : records.get_records()) {
      const Decoded<SessionRecord> read(*record);
      if (read[0] != nullptr && read[0]->tombstone) continue;
      if (read[0] != nullptr) {
        return revoke_sessions(operation, lease, std::array{SessionHandle{id, read[0]->user_hash}});
      }
      // Even if no node has the session, a cache or an in-flight write may.
      ++missing_count;
      record->queue_overwrite(0, SessionRecord::encode_tombstone(keep_until, 0),
                              compute_ttl(cluster, keep_until, operation.get_start_time()));
    }
    if (!records.has_changes()) break;
  }

  RevocationResult result = publish_invalidation(operation, lease, std::span(&kAllUsers, 1));
  if (missing_count > cluster.get_replica_count() - cluster.get_majority())
    result.unconfirmed = operation.make_error();
  return result;
}

RevocationResult revoke_user_sessions(Operation& operation, Lease& lease, const UserHash& user_hash,
                                      const std::optional<SessionId>& excluded) {
  UserRecords user(operation, user_hash);
  const std::array users{&user};
  return publish_revocation(tombstone_indexed_sessions(operation, users, excluded), operation,
                            lease, users);
}

RevocationResult tombstone_indexed_sessions(Operation& operation, UserSpan users,
                                            const std::optional<SessionId>& excluded) {
  const auto has_index_majority = [&] {
    return std::ranges::all_of(users, [&](const UserRecords* user) {
      return user->count_index_responses() >= operation.get_cluster().get_majority();
    });
  };
  std::vector<UserRecords*> with_sessions =
      revoke_newly_indexed(operation, users, RevocationScope::kAll, excluded);
  const bool had_index_majority = has_index_majority();
  revoke_successors(operation, std::move(with_sessions), excluded);
  RevocationResult result = make_revocation_result(operation, users);
  if (!had_index_majority || !has_index_majority() || operation.is_past_deadline())
    result.unconfirmed = operation.make_error();
  return result;
}

RevocationResult publish_invalidation(Operation& operation, Lease& lease,
                                      std::span<const UserHash> user_hashes) {
  for (const UserHash& user_hash : user_hashes) lease.invalidate(user_hash);
  RevocationResult result{.effective_after = kLeaseDuration};
  if (!append_invalidations(operation, user_hashes)) result.unconfirmed = operation.make_error();
  return result;
}

}  // namespace sessiongate
