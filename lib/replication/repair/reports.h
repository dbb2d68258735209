#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "lib/base/clock.h"
#include "lib/replication/node.h"

namespace sessiongate {

struct RepairProgress {
  enum class Stage : std::uint8_t { kWaiting, kListing, kReplicating };

  Stage stage;
  std::size_t done_count = 0;  // Nodes in kListing, users in kReplicating.
  std::size_t total_count = 0;
};

struct RepairHooks {
  std::function<void(const RepairProgress&)> on_progress = {};
  std::stop_token stop = {};
};

struct RepairReport {
  // Whether every session is now fully replicated.
  [[nodiscard]] bool is_complete() const { return errors.empty(); }

  std::size_t session_count = 0;
  std::size_t restored_count = 0;  // Of those, the ones with a missing or stale replica.
  std::vector<std::string> errors = {};
  Duration duration{0};
};

struct NodeStatus {
  std::string name;
  std::optional<std::string> failure = {};  // Why it is down. If set, the fields below are not.
  Duration latency{0};
  std::optional<NodeStatistics> statistics = {};  // std::nullopt for a proxy.
  std::optional<WallTime> last_repair = {};       // The last complete one in the node's marker.
  bool repairing = false;
  bool fully_replicated = false;  // No data loss or missed write since a complete repair.

  [[nodiscard]] bool can_list_keys() const { return statistics && statistics->lists_keys; }
};

struct ClusterStatus {
  std::vector<NodeStatus> nodes;
  // Why restarting one node now could lose sessions, or std::nullopt if it is safe.
  std::optional<std::string> restart_risk;
};

}  // namespace sessiongate
