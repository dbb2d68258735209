#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "lib/crypto/keyring.h"
#include "lib/encoding/ids.h"
#include "lib/encoding/key_names.h"
#include "lib/replication/circuit_breaker.h"
#include "lib/replication/node.h"
#include "sessiongate/options.h"

namespace sessiongate {

constexpr std::size_t kMaxReplicas = 3;

// The nodes that hold one record, by their index in the Cluster.
struct Placement {
  [[nodiscard]] static Placement make_single_node(std::size_t node) {
    return {.nodes = {node}, .size = 1};
  }

  std::array<std::size_t, kMaxReplicas> nodes = {};
  std::size_t size = 0;
};

// One process's view of the nodes of an installation. Thread-safe.
class Cluster {
 public:
  // Keeps references to all but `nodes`.
  Cluster(const Options& options, const Keyring& keys, Clock& clock, Nodes nodes);

  [[nodiscard]] const Options& get_options() const { return options_; }
  [[nodiscard]] const Keyring& get_keyring() const { return keys_; }
  [[nodiscard]] const KeyNames& get_key_names() const { return names_; }
  [[nodiscard]] Clock& get_clock() const { return clock_; }

  // Nodes are indexed in the order of their names.
  [[nodiscard]] std::size_t get_node_count() const { return nodes_.size(); }
  [[nodiscard]] Node& get_node(std::size_t node_index) const { return *nodes_[node_index]; }
  [[nodiscard]] CircuitBreaker& get_breaker(std::size_t node_index) {
    return breakers_[node_index];
  }

  [[nodiscard]] std::size_t get_replica_count() const {
    return std::min(kMaxReplicas, get_node_count());
  }
  // The replica count needed to allow a request: 1 of 1, 1 of 2, 2 of 3. It overlaps every
  // majority.
  [[nodiscard]] std::size_t get_quorum() const { return (get_replica_count() + 1) / 2; }
  // The replica count needed to revoke a session: 1 of 1, 2 of 2, 2 of 3.
  [[nodiscard]] std::size_t get_majority() const { return (get_replica_count() / 2) + 1; }

  // Adding or removing one node changes at most one node of any placement.
  [[nodiscard]] Placement compute_placement(const UserHash& user_hash) const;

  // The timeout for a node that the operation does not require.
  [[nodiscard]] Duration get_node_timeout() const { return Duration(options_.timeout) / 5; }

  // The key, on every node, of the repair marker for this list of nodes.
  [[nodiscard]] const std::string& get_marker_key() const { return marker_key_; }

 private:
  const Options& options_;
  const Keyring& keys_;
  Clock& clock_;
  KeyNames names_;
  Nodes nodes_;
  std::vector<std::array<std::uint8_t, 32>> seeds_;
  std::deque<CircuitBreaker> breakers_;
  std::string marker_key_;
};

}  // namespace sessiongate
