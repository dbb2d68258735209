#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "lib/encoding/session_record.h"
#include "lib/encoding/user_index.h"
#include "lib/replication/operation.h"
#include "lib/session/protocol/quorum_read.h"

namespace sessiongate {

// One session during one operation: its replicas, their quorum result, and the resulting writes. By
// default it only performs read repair. UserRecords calls it.
class SessionReplicas {
 public:
  // The change to this session's entry in each node's index.
  struct IndexUpdate {
    std::optional<UserIndex::Entry> add = {};
    bool remove = false;
  };

  SessionReplicas(Operation& operation, const SessionId& id, const Placement& placement);
  SessionReplicas(const SessionReplicas&) = delete;
  SessionReplicas& operator=(const SessionReplicas&) = delete;

  // Queues the writes of a new session, which needs no quorum read.
  IndexUpdate create(SessionRecord record);
  // Extends the session if a refresh is due and `verifier` matches.
  void request_refresh(const Verifier& verifier) { refresh_verifier_ = verifier; }
  // Writes the tombstone, whatever the replicas hold.
  void request_revocation() { revoking_ = true; }

  [[nodiscard]] const SessionId& get_id() const { return id_; }
  [[nodiscard]] const QuorumResult& get_quorum_result() const { return quorum_result_; }

  // Whether the first read showed a session that was, or might have been, live.
  [[nodiscard]] bool was_live() const { return was_live_.value_or(false); }
  // The same for the latest read.
  [[nodiscard]] bool may_be_live() const;
  // Whether every replica responded and matches the quorum result.
  [[nodiscard]] bool is_fully_replicated() const { return fully_replicated_; }
  // Whether the session was written to a missing or stale replica.
  [[nodiscard]] bool was_restored() const { return restored_; }

  // The lookup result for a client that presents `verifier`. The returned state holds
  // `cookie_value`.
  [[nodiscard]] std::variant<SharedState, NoSession, Unavailable> verify_session(
      const Verifier& verifier, std::string_view cookie_value) const;
  // Requires get_quorum_result().latest.
  [[nodiscard]] SharedState make_state(std::string_view cookie_value = {}) const;

  // Computes the quorum result of the last exchange and queues the writes for the next.
  IndexUpdate evaluate_replicas(const ReplicaSet& index, const Decoded<SortedIndex>& entries);
  void collect_records(std::vector<ReplicaSet*>& records);
  [[nodiscard]] bool has_changes() const;

 private:
  [[nodiscard]] const SessionLimits& get_limits() const;
  [[nodiscard]] bool needs_refresh() const;
  [[nodiscard]] bool is_past_grace_period(WallTime time) const;

  IndexUpdate replicate(const SessionRecord& record);
  IndexUpdate write_tombstone();
  void remove_data();

  Operation& operation_;
  SessionId id_;
  Placement placement_;
  ReplicaSet record_;
  Decoded<SessionRecord> replicas_;
  QuorumResult quorum_result_;

  std::unique_ptr<SessionRecord> creating_;
  std::optional<Verifier> refresh_verifier_;
  bool revoking_ = false;

  std::optional<bool> was_live_;
  bool fully_replicated_ = false;
  bool restored_ = false;
  std::unique_ptr<ReplicaSet> data_;  // Used only to delete the session data.
};

}  // namespace sessiongate
