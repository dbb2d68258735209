#include "lib/session/cache/invalidation_log.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace sessiongate {
namespace {

constexpr std::chrono::days kInvalidationLogTtl{30};

ReplicaSet make_log_record(const Cluster& cluster) {
  return {cluster.get_key_names().make_key(RecordKind::kInvalidationLog, kAllUsers),
          cluster.compute_placement(kAllUsers)};
}

// Whether a reader at position `before` would now invalidate all of `user_hashes`, whichever
// process appended them.
bool has_invalidations(const InvalidationLog& log,
                       const std::optional<InvalidationLog::Position>& before,
                       std::span<const UserHash> user_hashes) {
  const auto invalidations = before ? log.get_entries_since(*before) : std::nullopt;
  return !invalidations || std::ranges::all_of(user_hashes, [&](const UserHash& user_hash) {
    return std::ranges::find(*invalidations, user_hash) != invalidations->end();
  });
}

}  // namespace

bool append_invalidations(Operation& operation, std::span<const UserHash> user_hashes) {
  ReplicaSet record = make_log_record(operation.get_cluster());
  std::array<std::optional<InvalidationLog::Position>, kMaxReplicas> before;
  std::array<bool, kMaxReplicas> was_read{};
  std::array<bool, kMaxReplicas> published{};
  while (operation.exchange_records(record)) {
    const Decoded<InvalidationLog> logs(record);
    for (std::size_t replica = 0; replica < record.get_replica_count(); ++replica) {
      const InvalidationLog* const log = logs[replica];
      if (log != nullptr && !was_read[replica]) before[replica] = log->position;
      was_read[replica] =
          was_read[replica] || record.get_state(replica) != ReplicaSet::State::kUnsupported;
      if (log != nullptr && !published[replica])
        published[replica] = has_invalidations(*log, before[replica], user_hashes);
      if (published[replica]) continue;
      InvalidationLog updated_log = log != nullptr ? *log : InvalidationLog::make_empty();
      updated_log.append(user_hashes);
      record.queue_conditional_write(replica, updated_log.encode(), kInvalidationLogTtl);
    }
    if (!record.has_changes()) break;
  }
  return std::cmp_greater_equal(std::ranges::count(published, true),
                                operation.get_cluster().get_majority());
}

void InvalidationLogReader::renew_lease(Operation& operation) {
  if (reading_.exchange(true)) return;
  const auto clear_flag = [](std::atomic<bool>* reading) { *reading = false; };
  const std::unique_ptr<std::atomic<bool>, decltype(clear_flag)> flag_guard(&reading_, clear_flag);
  last_attempt_time_ = operation.get_start_uptime();
  read_log(operation);
}

void InvalidationLogReader::read_log(Operation& operation) {
  ReplicaSet record = make_log_record(operation.get_cluster());
  if (!operation.exchange_records(record)) return;
  for (std::size_t replica = 0; replica < record.get_replica_count(); ++replica) {
    if (record.get_state(replica) != ReplicaSet::State::kPresent) {
      record.queue_conditional_write(replica, InvalidationLog::make_empty().encode(),
                                     kInvalidationLogTtl);
    }
  }
  if (record.has_changes()) operation.exchange_records(record);

  const Decoded<InvalidationLog> logs(record);
  for (std::size_t replica = 0; replica < record.get_replica_count(); ++replica) {
    if (!record.has_response(replica)) continue;
    const InvalidationLog* const log = logs[replica];
    std::optional<InvalidationLog::Position>& last_position = positions_[replica];
    const auto invalidations =
        log != nullptr && last_position ? log->get_entries_since(*last_position) : std::nullopt;
    for (const UserHash& user_hash : invalidations.value_or(std::span(&kAllUsers, 1)))
      lease_.invalidate(user_hash);
    last_position = log != nullptr ? std::optional(log->position) : std::nullopt;
  }
  if (record.count_responses() >= operation.get_cluster().get_quorum())
    lease_.extend(operation.get_start_uptime(), operation.get_start_time());
}

}  // namespace sessiongate
