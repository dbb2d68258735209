#include "lib/session/protocol/creation.h"

#include <utility>

#include "lib/session/protocol/data_replicas.h"
#include "lib/session/protocol/expiry.h"
#include "lib/session/protocol/user_records.h"

namespace sessiongate {
namespace {

// An index up to this size is not worth a round trip to prune.
constexpr std::size_t kMaxUnprunedIndexSize = 8;

struct StoredSession {
  CreatedSession created;
  std::vector<SessionHandle> excess_sessions;  // Not yet revoked.
};

Unavailable make_replacement_error() {
  return {"the session expired or was revoked before it was replaced"};
}

std::vector<SessionHandle> find_excess_sessions(const Operation& operation, UserRecords& user,
                                                const NewSession& newest) {
  const Options& options = operation.get_cluster().get_options();
  std::vector<UserIndex::Entry> others = user.get_index_entries();
  if (others.size() <= std::min(kMaxUnprunedIndexSize, options.max_sessions_per_user)) return {};
  std::erase_if(others, [&](const UserIndex::Entry& entry) {
    return entry.id == newest.id ||
           std::ranges::count(newest.replaces, entry.id, &SessionHandle::id) > 0;
  });

  // Reads only the sessions that may have expired or been replaced, or whose revocation a node may
  // have missed.
  const WallTime now_with_skew = operation.get_start_time() + kClockSkew;
  const WallTime idle_since =
      operation.get_start_time() -
      std::min(options.limits.idle_timeout, options.remembered_limits.idle_timeout);
  for (const UserIndex::Entry& entry : others) {
    if (entry.created < idle_since || entry.absolute_expiry <= now_with_skew ||
        !user.is_in_every_index(entry.id)) {
      user.get_or_add_session(entry.id);
    }
  }
  if (user.get_sessions().size() > 1) user.reconcile_replicas();
  std::erase_if(others, [&](const UserIndex::Entry& entry) {
    return user.get_sessions().contains(entry.id) &&
           !user.get_or_add_session(entry.id).may_be_live();
  });

  std::vector<SessionHandle> oldest;
  for (std::size_t index = 0; index + options.max_sessions_per_user <= others.size(); ++index) {
    oldest.push_back({others[index].id, user.get_user_hash()});
  }
  return oldest;
}

// No caller waits for this revocation. If it fails, the next login repeats it.
void evict_excess_sessions(Operation& operation, Lease& lease,
                           std::span<const SessionHandle> excess_sessions) {
  if (!excess_sessions.empty())
    static_cast<void>(revoke_sessions_keep_successors(operation, lease, excess_sessions));
}

OrUnavailable<StoredSession> store_session(Cluster& cluster, Lease& lease,
                                           const SessionTokenCodec& codec,
                                           const NewSession& requested) {
  Operation operation(cluster, cluster.get_quorum());
  const SessionId& id = requested.id;
  const SessionLimits& limits =
      get_session_limits(cluster.get_options(), requested.profile.is_remembered());
  const UserHash user_hash =
      compute_user_hash(cluster.get_keyring(), requested.profile.get_field(Profile::Field::kUser));
  SessionTokenCodec::IssuedToken issued = codec.issue_token(id, user_hash);
  SessionTimes times{.created = operation.get_start_time(),
                     .last_seen = {},
                     .idle_expiry = {},
                     .absolute_expiry = operation.get_start_time() + limits.max_lifetime};
  if (requested.predecessor != nullptr)
    times.absolute_expiry =
        std::min(times.absolute_expiry, requested.predecessor->times.absolute_expiry);
  if (times.absolute_expiry <= operation.get_start_time()) return make_replacement_error();

  UserRecords user(operation, user_hash);
  const SessionReplicas& replicas = user.create_session(
      id, {.times = compute_refreshed_times(times, limits, id, operation.get_start_time()),
           .user_hash = user_hash,
           .verifier = issued.verifier,
           .profile = requested.profile});
  user.reconcile_replicas();
  if (replicas.get_quorum_result().tombstone != nullptr) {
    return Unavailable{"the user's sessions were revoked during the login"};
  }
  if (!replicas.get_quorum_result().is_live()) return operation.make_error();

  StoredSession stored{.created = {.session = Session(replicas.make_state(issued.cookie_value)),
                                   .cookie_value = std::move(issued.cookie_value)},
                       .excess_sessions = find_excess_sessions(operation, user, requested)};
  // A login that cannot be cancelled completes within this one timeout.
  if (!requested.confirm && requested.predecessor == nullptr) {
    evict_excess_sessions(operation, lease, std::exchange(stored.excess_sessions, {}));
  }
  return stored;
}

// Must run after the new session is stored, so that a concurrent revocation cannot be missed.
std::optional<Unavailable> confirm_session(Cluster& cluster, const NewSession& requested,
                                           const SessionState& stored) {
  if (requested.confirm && !requested.confirm()) return Unavailable{"the login was cancelled"};
  if (requested.predecessor == nullptr) return std::nullopt;
  Operation operation(cluster, cluster.get_quorum());
  const DataWriteResult copied = copy_session_data(operation, *requested.predecessor, stored);
  if (const auto* unavailable = std::get_if<Unavailable>(&copied)) return *unavailable;
  if (std::holds_alternative<NoSession>(copied)) return make_replacement_error();
  return std::nullopt;
}

}  // namespace

OrUnavailable<CreatedSession> start_session(Cluster& cluster, Lease& lease,
                                            const SessionTokenCodec& codec, NewSession requested) {
  if (const SessionState* const old = requested.predecessor) {
    requested.id = make_successor_id(old->id, requested.id);
    requested.replaces.push_back({old->id, old->user_hash});
  }
  OrUnavailable<StoredSession> outcome = store_session(cluster, lease, codec, requested);
  if (auto* const unavailable = std::get_if<Unavailable>(&outcome)) return std::move(*unavailable);
  auto& [created, excess_sessions] = std::get<StoredSession>(outcome);

  const SessionState& stored = created.session.state();
  if (std::optional<Unavailable> error = confirm_session(cluster, requested, stored)) {
    Operation operation(cluster, cluster.get_majority());
    const SessionHandle unused{stored.id, stored.user_hash};  // Its cookie was never sent.
    static_cast<void>(revoke_sessions_keep_successors(operation, lease, std::span(&unused, 1)));
    return std::move(*error);
  }
  if (!requested.replaces.empty() || !excess_sessions.empty()) {
    Operation operation(cluster, cluster.get_majority());
    if (!requested.replaces.empty())
      created.replaced = revoke_sessions_keep_successors(operation, lease, requested.replaces);
    evict_excess_sessions(operation, lease, excess_sessions);
  }
  return std::move(created);
}

OrUnavailable<std::vector<Session>> list_sessions(Operation& operation, const UserHash& user_hash) {
  UserRecords user(operation, user_hash);
  user.reconcile_replicas();
  if (user.count_index_responses() < operation.get_cluster().get_quorum())
    return operation.make_error();
  const std::vector<UserIndex::Entry> entries = user.get_index_entries();
  for (const UserIndex::Entry& entry : entries) user.get_or_add_session(entry.id);
  if (!entries.empty()) user.reconcile_replicas();

  std::vector<Session> sessions;
  for (const UserIndex::Entry& entry : entries) {
    const SessionReplicas& replicas = user.get_or_add_session(entry.id);
    if (replicas.may_be_live()) {
      sessions.emplace_back(replicas.make_state());
    } else if (replicas.get_quorum_result().is_unavailable() &&
               replicas.get_quorum_result().latest == nullptr) {
      return operation.make_error();
    }
  }
  return sessions;
}

}  // namespace sessiongate
