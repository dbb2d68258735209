#include "lib/session/protocol/data_replicas.h"

#include <algorithm>

#include "lib/session/protocol/expiry.h"
#include "lib/session/protocol/user_records.h"

namespace sessiongate {
namespace {

// A session's data, always read together with the session, which must be live.
class DataAccess {
 public:
  DataAccess(Operation& operation, const SessionState& session)
      : operation_(operation),
        user_(operation, session.user_hash),
        session_(user_.get_or_add_session(session.id)),
        data_(operation, session.id, user_.get_placement()) {}

  [[nodiscard]] SessionDataReplicas& get_data() { return data_; }

  // Returns whether the session is live and enough of its data was read.
  bool exchange_records() {
    user_.include_in_next_exchange(data_.get_record());
    user_.reconcile_replicas();
    return !data_.get_record().has_changes() && is_session_live() &&
           data_.get_record().count_responses() >= operation_.get_cluster().get_quorum();
  }

  std::size_t replicate(const SessionData& desired) {
    return data_.replicate(desired, session_.get_quorum_result().latest->times.absolute_expiry);
  }

  // Call it after exchange_records() has returned false.
  template <typename Outcome>
  Outcome make_failure() {
    if (session_.get_quorum_result().is_unavailable() || is_session_live())
      return operation_.make_error();
    return NoSession{};
  }

  // A write may have been applied just after a revocation removed the data.
  void remove_if_revoked() {
    if (session_.get_quorum_result().tombstone == nullptr) return;
    data_.get_record().queue_delete();
    operation_.exchange_records(data_.get_record());
  }

 private:
  [[nodiscard]] bool is_session_live() const {
    return session_.get_quorum_result().is_live() && session_.may_be_live();
  }

  Operation& operation_;
  UserRecords user_;
  SessionReplicas& session_;
  SessionDataReplicas data_;
};

// Data that already exceeds the limit may still shrink.
bool exceeds_size_limit(const SessionData& data, std::size_t bytes_before) {
  return data.count_bytes() > std::max(bytes_before, SessionData::kMaxBytes);
}

std::size_t count_unresponsive_replicas(const ReplicaSet& record) {
  std::size_t count = 0;
  for (std::size_t replica = 0; replica < record.get_replica_count(); ++replica) {
    count += record.get_state(replica) == ReplicaSet::State::kUnresponsive ? 1 : 0;
  }
  return count;
}

Refused make_size_limit_error(std::size_t bytes) {
  return {"the session's data would take " + std::to_string(bytes) + " bytes; the limit is " +
          std::to_string(SessionData::kMaxBytes)};
}

}  // namespace

SessionDataReplicas::SessionDataReplicas(Operation& operation, const SessionId& id,
                                         const Placement& placement)
    : operation_(operation),
      record_(operation.get_cluster().get_key_names().make_key(RecordKind::kSessionData, id),
              placement) {}

SessionData SessionDataReplicas::merge_replicas() {
  const Decoded<SessionData> replicas(record_);
  SessionData result;
  for (std::size_t replica = 0; replica < record_.get_replica_count(); ++replica) {
    if (replicas[replica] != nullptr) result.merge(*replicas[replica]);
  }
  return result;
}

std::size_t SessionDataReplicas::replicate(const SessionData& desired, WallTime absolute_expiry) {
  const Decoded<SessionData> replicas(record_);
  const SessionData empty_data;
  std::size_t complete_count = 0;
  for (std::size_t replica = 0; replica < record_.get_replica_count(); ++replica) {
    const SessionData* const read = replicas[replica];
    const SessionData& stored = read != nullptr ? *read : empty_data;
    SessionData updated = stored;
    updated.merge(desired);
    if (updated == stored && record_.has_response(replica) && !record_.needs_reseal(replica)) {
      ++complete_count;
    } else {
      record_.queue_conditional_write(
          replica, updated.encode(),
          compute_ttl(operation_.get_cluster(), absolute_expiry, operation_.get_start_time()));
    }
  }
  return complete_count;
}

DataReadResult read_session_data(Operation& operation, const SessionState& session) {
  DataAccess access(operation, session);
  if (!access.exchange_records()) return access.make_failure<DataReadResult>();
  SessionData data = access.get_data().merge_replicas();
  do {
    access.replicate(data);
  } while (access.get_data().get_record().has_changes() && access.exchange_records());
  access.remove_if_revoked();

  std::map<std::string, std::string> values;
  for (auto& [name, entry] : data.entries) {
    if (entry.value) values.emplace(name, std::move(*entry.value));
  }
  return values;
}

DataWriteResult write_session_data(Operation& operation, const SessionState& session,
                                   std::string_view name, std::optional<std::string_view> value) {
  if (name.empty() || name.size() > SessionData::kMaxEntryNameBytes) {
    return Refused{"a value's name must take 1 to " +
                   std::to_string(SessionData::kMaxEntryNameBytes) + " bytes"};
  }
  if (value && value->size() > SessionData::kMaxBytes) {
    return make_size_limit_error(name.size() + value->size());
  }
  DataAccess access(operation, session);
  if (!access.exchange_records()) return access.make_failure<DataWriteResult>();

  SessionData desired = access.get_data().merge_replicas();
  const std::size_t bytes_before = desired.count_bytes();
  SessionData::Entry& entry = desired.entries[std::string(name)];
  // Later than the entry that it replaces, even if that writer's clock was ahead.
  entry = {.written_at = std::max(operation.get_start_time(), entry.written_at + Duration(1)),
           .value = std::optional<std::string>(value)};
  if (exceeds_size_limit(desired, bytes_before))
    return make_size_limit_error(desired.count_bytes());

  ReplicaSet& record = access.get_data().get_record();
  const std::size_t unresponsive_before = count_unresponsive_replicas(record);
  std::size_t complete_count = access.replicate(desired);
  while (record.has_changes()) {
    if (!access.exchange_records()) {
      access.remove_if_revoked();
      if (complete_count >= operation.get_cluster().get_quorum()) break;
      return access.make_failure<DataWriteResult>();
    }
    complete_count = access.replicate(desired);
    if (complete_count > 0) continue;
    // The write lost the race on every responding replica, and the concurrent writes may have
    // reached the size limit. A value is replicated only after it has fit into one replica, so
    // races cannot grow the data beyond the limit times the replica count, which memcached can
    // still store.
    SessionData combined = access.get_data().merge_replicas();
    const std::size_t concurrent_bytes = combined.count_bytes();
    combined.merge(desired);
    if (!exceeds_size_limit(combined, concurrent_bytes)) continue;
    if (count_unresponsive_replicas(record) > unresponsive_before)
      return operation.make_error();  // It may be stored there.
    return make_size_limit_error(combined.count_bytes());
  }
  if (complete_count < operation.get_cluster().get_quorum()) return operation.make_error();
  return std::monostate{};
}

DataWriteResult copy_session_data(Operation& operation, const SessionState& from,
                                  const SessionState& to) {
  DataAccess source(operation, from);
  if (!source.exchange_records()) return source.make_failure<DataWriteResult>();
  const SessionData data = source.get_data().merge_replicas();
  if (data.entries.empty()) return std::monostate{};

  DataAccess target(operation, to);
  std::size_t complete_count = 0;
  while (target.exchange_records()) {
    complete_count = target.replicate(data);
    if (!target.get_data().get_record().has_changes()) break;
  }
  target.remove_if_revoked();
  if (complete_count < operation.get_cluster().get_quorum())
    return target.make_failure<DataWriteResult>();
  return std::monostate{};
}

}  // namespace sessiongate
