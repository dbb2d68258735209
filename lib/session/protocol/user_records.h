#pragma once

#include <map>
#include <span>
#include <vector>

#include "lib/encoding/user_index.h"
#include "lib/replication/operation.h"
#include "lib/session/protocol/session_replicas.h"

namespace sessiongate {

// One user during one operation: the index, and the sessions that the operation concerns.
//
// The caller first requests a change for each session. reconcile_replicas() then repeats read,
// quorum evaluation and write until no write remains or the deadline passes.
class UserRecords {
 public:
  UserRecords(Operation& operation, const UserHash& user_hash);

  [[nodiscard]] const UserHash& get_user_hash() const { return user_hash_; }
  [[nodiscard]] const Placement& get_placement() const { return placement_; }

  // Adds the session to those that reconcile_replicas() processes.
  SessionReplicas& get_or_add_session(const SessionId& id);
  [[nodiscard]] const std::map<SessionId, SessionReplicas>& get_sessions() const {
    return sessions_;
  }

  // Adds a new session. Call it before the first reconcile_replicas().
  SessionReplicas& create_session(const SessionId& id, SessionRecord record);

  // Adds `record` to the next exchange. It is read before the sessions, so if a revocation has
  // deleted it, the session's read shows the tombstone.
  void include_in_next_exchange(ReplicaSet& record) { extra_records_.push_back(&record); }

  void reconcile_replicas();
  // Reconciles all `users` in shared round trips.
  static void reconcile_replicas(Operation& operation, std::span<UserRecords* const> users);

  // Updates get_index_entries() without reading any session. Returns false after the deadline.
  static bool read_indexes(Operation& operation, std::span<UserRecords* const> users);

  // The union of all nodes' index entries, oldest first. Must never be written as an index.
  [[nodiscard]] std::vector<UserIndex::Entry> get_index_entries() const;
  [[nodiscard]] bool is_in_every_index(const SessionId& id) const;
  [[nodiscard]] std::size_t count_index_responses() const { return index_.count_responses(); }

  // Whether every replica of the index and of the sessions responded and needs no write.
  [[nodiscard]] bool is_fully_replicated() const { return fully_replicated_; }

 private:
  void collect_records(std::vector<ReplicaSet*>& records);
  // Returns whether any write is queued.
  bool evaluate_replicas();
  // `removals` must be sorted.
  void update_index(std::size_t replica, std::span<const UserIndex::Entry> additions,
                    std::span<const SessionId> removals);

  Operation& operation_;
  UserHash user_hash_;
  Placement placement_;
  ReplicaSet index_;
  Decoded<SortedIndex> entries_;
  std::map<SessionId, SessionReplicas> sessions_;
  std::vector<ReplicaSet*> extra_records_;
  bool fully_replicated_ = false;
};

// The UserRecords of one operation, by user hash.
class UserRecordsMap {
 public:
  explicit UserRecordsMap(Operation& operation) : operation_(operation) {}

  UserRecords& operator[](const UserHash& user_hash) {
    const auto [found, added] = by_user_hash_.try_emplace(user_hash, operation_, user_hash);
    if (added) users_.push_back(&found->second);
    return found->second;
  }
  [[nodiscard]] std::span<UserRecords* const> get_users() const { return users_; }

  void reconcile_replicas() { UserRecords::reconcile_replicas(operation_, users_); }

 private:
  Operation& operation_;
  std::map<UserHash, UserRecords> by_user_hash_;
  std::vector<UserRecords*> users_;
};

}  // namespace sessiongate
