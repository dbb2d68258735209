#include "lib/replication/cluster.h"

#include <sodium.h>

#include <algorithm>
#include <functional>

namespace sessiongate {

Cluster::Cluster(const Options& options, const Keyring& keys, Clock& clock, Nodes nodes)
    : options_(options),
      keys_(keys),
      clock_(clock),
      names_(options.key_namespace, keys),
      nodes_(std::move(nodes)) {
  std::ranges::sort(nodes_, {}, &Node::get_name);
  std::string node_names;
  for (const std::shared_ptr<Node>& node : nodes_) {
    seeds_.push_back(keys.compute_digest("node", node->get_name()));
    breakers_.emplace_back(*node, get_node_timeout());
    node_names.append(node->get_name()).append("\n");
  }
  marker_key_ = names_.make_key(
      RecordKind::kRepairMarker,
      ByteReader(as_byte_view(keys.compute_digest("nodes", node_names))).get<UserHash>());
}

Placement Cluster::compute_placement(const UserHash& user_hash) const {
  Placement placement{.nodes = {0, 1, 2}, .size = get_replica_count()};
  if (get_node_count() <= kMaxReplicas) return placement;

  // Rendezvous hashing: computes a score per node for `user_hash` and selects the highest.
  std::vector<std::pair<std::uint64_t, std::size_t>> scores(get_node_count());
  for (std::size_t node_index = 0; node_index < get_node_count(); ++node_index) {
    std::array<std::uint8_t, crypto_shorthash_BYTES> hash{};
    crypto_shorthash(hash.data(), user_hash.data(), user_hash.size(), seeds_[node_index].data());
    scores[node_index] = {ByteReader(as_byte_view(hash)).get<std::uint64_t>(), node_index};
  }
  std::ranges::partial_sort(scores, scores.begin() + kMaxReplicas, std::greater());
  for (std::size_t replica = 0; replica < kMaxReplicas; ++replica) {
    placement.nodes[replica] = scores[replica].second;
  }
  return placement;
}

}  // namespace sessiongate
