#pragma once

#include <cstdint>
#include <span>

#include "lib/encoding/session_record.h"

namespace sessiongate {

// One node's response for a session.
struct ReplicaRead {
  bool responded = false;
  const SessionRecord* record = nullptr;  // Null if it has none.
  bool indexed = false;                   // In the node's own index.
};

struct QuorumResult {
  enum class Outcome : std::uint8_t {
    kUnavailable,
    kLive,
    kTombstoned,
    kExpired,
    kNoQuorum,  // Too few nodes have it, or none.
  };

  [[nodiscard]] bool is_live() const { return outcome == Outcome::kLive; }
  [[nodiscard]] bool is_unavailable() const { return outcome == Outcome::kUnavailable; }
  [[nodiscard]] bool is_invalid() const { return !is_live() && !is_unavailable(); }

  Outcome outcome = Outcome::kUnavailable;
  const SessionRecord* latest = nullptr;  // The live replica with the latest idle expiry.
  const SessionRecord* tombstone = nullptr;
  std::size_t tombstone_count = 0;
  WallTime quorum_idle_expiry = {};  // The latest that a quorum has. Set only for kLive.
};

// Determines a session's state from one ReplicaRead per replica.
[[nodiscard]] QuorumResult compute_quorum_result(std::span<const ReplicaRead> reads,
                                                 std::size_t quorum, WallTime now);

}  // namespace sessiongate
