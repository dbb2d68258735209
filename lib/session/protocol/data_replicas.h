#pragma once

#include <optional>
#include <string_view>

#include "lib/encoding/session_data.h"
#include "lib/encoding/session_record.h"
#include "lib/replication/operation.h"
#include "lib/session/protocol/results.h"

namespace sessiongate {

// The data of one session during one operation.
class SessionDataReplicas {
 public:
  SessionDataReplicas(Operation& operation, const SessionId& id, const Placement& placement);

  [[nodiscard]] ReplicaSet& get_record() { return record_; }

  // Returns the merge of all replicas as of the last exchange.
  [[nodiscard]] SessionData merge_replicas();

  // Queues a write for each replica that lacks part of `desired`, and returns the count of complete
  // replicas. The data is kept until `absolute_expiry`, so a refresh need not rewrite it.
  std::size_t replicate(const SessionData& desired, WallTime absolute_expiry);

 private:
  Operation& operation_;
  ReplicaSet record_;
};

// See SessionStore::read_data and SessionStore::write_data.
[[nodiscard]] DataReadResult read_session_data(Operation& operation, const SessionState& session);
[[nodiscard]] DataWriteResult write_session_data(Operation& operation, const SessionState& session,
                                                 std::string_view name,
                                                 std::optional<std::string_view> value);

// Copies all data of `from` to the new session `to`. Returns NoSession unless both are live.
[[nodiscard]] DataWriteResult copy_session_data(Operation& operation, const SessionState& from,
                                                const SessionState& to);

}  // namespace sessiongate
