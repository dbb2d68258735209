#include "lib/session/protocol/session_replicas.h"

#include "lib/session/protocol/expiry.h"

namespace sessiongate {

using Outcome = QuorumResult::Outcome;

SessionReplicas::SessionReplicas(Operation& operation, const SessionId& id,
                                 const Placement& placement)
    : operation_(operation),
      id_(id),
      placement_(placement),
      record_(operation.get_cluster().get_key_names().make_key(RecordKind::kSession, id),
              placement) {}

SessionReplicas::IndexUpdate SessionReplicas::create(SessionRecord record) {
  creating_ = std::make_unique<SessionRecord>(std::move(record));
  return replicate(*creating_);
}

bool SessionReplicas::may_be_live() const {
  return !quorum_result_.is_invalid() && quorum_result_.tombstone == nullptr &&
         quorum_result_.latest != nullptr &&
         operation_.get_start_time() <
             clamp_to_limits(quorum_result_.latest->times, get_limits()).idle_expiry;
}

std::variant<SharedState, NoSession, Unavailable> SessionReplicas::verify_session(
    const Verifier& verifier, std::string_view cookie_value) const {
  if (quorum_result_.is_unavailable()) return operation_.make_error();
  if (!may_be_live() || !equals_constant_time(as_byte_view(verifier),
                                              as_byte_view(quorum_result_.latest->verifier))) {
    return NoSession{};
  }
  SharedState found = make_state(cookie_value);
  // Allowing a request guarantees a full idle timeout, which must survive the loss of a node.
  if (refresh_verifier_ &&
      compute_refresh_time(found->times, get_limits()) < operation_.get_start_time())
    return operation_.make_error();
  return found;
}

SharedState SessionReplicas::make_state(std::string_view cookie_value) const {
  const SessionRecord& record = *quorum_result_.latest;
  auto session_state =
      std::make_shared<SessionState>(SessionState{.times = record.times,
                                                  .remembered = record.profile.is_remembered(),
                                                  .user_hash = record.user_hash,
                                                  .id = id_,
                                                  .profile = record.profile});
  if (quorum_result_.is_live())
    session_state->times.idle_expiry = quorum_result_.quorum_idle_expiry;
  session_state->times = clamp_to_limits(session_state->times, get_limits());
  cookie_value.copy(session_state->cookie_value.data(), session_state->cookie_value.size());
  return session_state;
}

SessionReplicas::IndexUpdate SessionReplicas::evaluate_replicas(
    const ReplicaSet& index, const Decoded<SortedIndex>& entries) {
  replicas_ = Decoded<SessionRecord>(record_);
  std::array<ReplicaRead, kMaxReplicas> reads;
  const UserIndex::Entry* entry = nullptr;
  for (std::size_t replica = 0; replica < record_.get_replica_count(); ++replica) {
    const UserIndex::Entry* index_entry =
        entries[replica] != nullptr ? entries[replica]->find(id_) : nullptr;
    if (index_entry != nullptr) entry = index_entry;
    const bool live = replicas_[replica] != nullptr && !replicas_[replica]->tombstone;
    reads[replica] = {
        .responded = record_.has_response(replica) && (!live || index.has_response(replica)),
        .record = replicas_[replica],
        .indexed = index_entry != nullptr};
  }
  quorum_result_ =
      compute_quorum_result({reads.data(), record_.get_replica_count()},
                            operation_.get_cluster().get_quorum(), operation_.get_start_time());
  if (!was_live_) was_live_ = may_be_live();
  fully_replicated_ = record_.count_responses() == record_.get_replica_count();

  const SessionRecord* const latest = quorum_result_.latest;
  if (revoking_ || quorum_result_.tombstone != nullptr) return write_tombstone();
  if (creating_) return replicate(quorum_result_.is_live() ? *latest : *creating_);
  if (quorum_result_.is_unavailable()) return {};
  if (quorum_result_.is_live()) {
    if (!needs_refresh()) return replicate(*latest);
    SessionRecord refreshed = *latest;
    refreshed.times =
        compute_refreshed_times(latest->times, get_limits(), id_, operation_.get_start_time());
    return replicate(refreshed);
  }

  // Within the grace period, a login or a refresh may still be in flight.
  if (latest == nullptr ? entry != nullptr && is_past_grace_period(entry->created)
                        : is_past_grace_period(latest->times.idle_expiry)) {
    remove_data();
    return {.remove = true};
  }
  // An orphaned replica would form a quorum again if the list of nodes shrank.
  const bool is_orphan = latest != nullptr && quorum_result_.outcome == Outcome::kNoQuorum;
  return is_orphan && is_past_grace_period(latest->times.created) ? write_tombstone()
                                                                  : IndexUpdate{};
}

void SessionReplicas::collect_records(std::vector<ReplicaSet*>& records) {
  records.push_back(&record_);
  if (data_ && data_->has_changes()) records.push_back(data_.get());
}

bool SessionReplicas::has_changes() const {
  return record_.has_changes() || (data_ && data_->has_changes());
}

const SessionLimits& SessionReplicas::get_limits() const {
  return get_session_limits(operation_.get_cluster().get_options(),
                            quorum_result_.latest->profile.is_remembered());
}

bool SessionReplicas::needs_refresh() const {
  const SessionRecord& latest = *quorum_result_.latest;
  return refresh_verifier_ &&
         compute_refresh_time(clamp_to_limits(latest.times, get_limits()), get_limits()) <
             operation_.get_start_time() &&
         may_be_live() &&
         equals_constant_time(as_byte_view(*refresh_verifier_), as_byte_view(latest.verifier));
}

bool SessionReplicas::is_past_grace_period(WallTime time) const {
  return operation_.get_start_time() > time + compute_grace_period(operation_.get_cluster());
}

// Uses only add and cas, so that a delayed write cannot replace a tombstone.
SessionReplicas::IndexUpdate SessionReplicas::replicate(const SessionRecord& record) {
  const SessionTimes& times = record.times;
  for (std::size_t replica = 0; replica < record_.get_replica_count(); ++replica) {
    const SessionRecord* const stored = replicas_[replica];
    if (stored != nullptr && stored->times.idle_expiry >= times.idle_expiry &&
        !record_.needs_reseal(replica)) {
      continue;
    }
    fully_replicated_ = false;
    record_.queue_conditional_write(
        replica, record.encode(),
        compute_ttl(operation_.get_cluster(), times.idle_expiry, operation_.get_start_time()));
  }
  restored_ = restored_ || record_.has_changes();
  return {.add = UserIndex::Entry{
              .id = id_, .created = times.created, .absolute_expiry = times.absolute_expiry}};
}

SessionReplicas::IndexUpdate SessionReplicas::write_tombstone() {
  const Cluster& cluster = operation_.get_cluster();
  // The tombstone must outlive every replica, including one with a refresh that was not read here.
  WallTime keep_until = compute_max_idle_expiry(cluster.get_options(), operation_.get_start_time());
  if (quorum_result_.latest != nullptr) {
    keep_until = std::max(quorum_result_.latest->times.idle_expiry,
                          compute_max_idle_expiry(get_limits(), operation_.get_start_time()));
  } else if (quorum_result_.tombstone != nullptr) {
    keep_until = quorum_result_.tombstone->times.idle_expiry;
  }
  std::size_t size = 0;
  for (std::size_t replica = 0; replica < record_.get_replica_count(); ++replica) {
    size = std::max(size, record_.get_plaintext(replica).size());
  }

  const bool confirmed = quorum_result_.tombstone_count >= cluster.get_majority();
  for (std::size_t replica = 0; replica < record_.get_replica_count(); ++replica) {
    const SessionRecord* const stored = replicas_[replica];
    if (stored != nullptr ? stored->tombstone : confirmed && !revoking_) continue;
    fully_replicated_ = false;
    record_.queue_overwrite(replica, SessionRecord::encode_tombstone(keep_until, size),
                            compute_ttl(cluster, keep_until, operation_.get_start_time()));
  }
  if (revoking_ || quorum_result_.latest != nullptr) remove_data();
  // Until a majority has the tombstone, a retry needs the index entry to find the session.
  return {.remove = confirmed};
}

void SessionReplicas::remove_data() {
  if (data_) return;
  data_ = std::make_unique<ReplicaSet>(
      operation_.get_cluster().get_key_names().make_key(RecordKind::kSessionData, id_), placement_);
  data_->queue_delete();
}

}  // namespace sessiongate
