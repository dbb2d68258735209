#include "lib/replication/replica_set.h"

#include <algorithm>

namespace sessiongate {

std::size_t ReplicaSet::count_responses() const {
  std::size_t count = 0;
  for (std::size_t replica = 0; replica < get_replica_count(); ++replica)
    count += has_response(replica) ? 1 : 0;
  return count;
}

std::string_view ReplicaSet::get_plaintext(std::size_t replica) const {
  if (get_state(replica) != State::kPresent) return {};
  return replicas_[replicas_[replica].canonical_index].plaintext;
}

void ReplicaSet::queue_conditional_write(std::size_t replica, std::string plaintext,
                                         std::chrono::seconds ttl) {
  const State current_state = get_state(replica);
  if (current_state == State::kUnresponsive || current_state == State::kUnsupported ||
      replicas_[replica].rejects_writes)
    return;
  const bool exists = current_state == State::kPresent || current_state == State::kCorrupt;
  changes_[replica] = Change{.verb = exists ? Write::Verb::kCas : Write::Verb::kAdd,
                             .plaintext = std::move(plaintext),
                             .ttl = ttl};
}

void ReplicaSet::queue_overwrite(std::size_t replica, std::string plaintext,
                                 std::chrono::seconds ttl) {
  if (get_state(replica) == State::kUnresponsive || replicas_[replica].rejects_writes) return;
  changes_[replica] =
      Change{.verb = Write::Verb::kSet, .plaintext = std::move(plaintext), .ttl = ttl};
}

void ReplicaSet::queue_delete() { changes_.fill(Change{.verb = Write::Verb::kDelete}); }

bool ReplicaSet::has_changes() const {
  return std::ranges::any_of(changes_, [](const auto& change) { return change.has_value(); });
}

// Equal plaintexts get equal ciphertexts, so that a later reader unseals them only once.
void ReplicaSet::seal_changes(const Keyring& keys) {
  const Change* previous = nullptr;
  for (std::optional<Change>& change : changes_) {
    if (!change || change->verb == Write::Verb::kDelete) continue;
    const bool same = previous != nullptr && previous->plaintext == change->plaintext;
    change->sealed = same ? previous->sealed : keys.seal(key_, change->plaintext);
    previous = &*change;
  }
}

void ReplicaSet::apply_responses(const std::array<Response, kMaxReplicas>& responses,
                                 const Keyring& keys) {
  std::array<const std::string*, kMaxReplicas> values{};
  for (std::size_t index = 0; index < get_replica_count(); ++index) {
    const Response& response = responses[index];
    Replica& replica = replicas_[index];
    const Item* item = response.item != nullptr && *response.item ? &**response.item : nullptr;
    const std::uint64_t cas = item != nullptr ? item->cas : 0;
    // A write that loses a race reads a new cas token. An unchanged token means that the node
    // rejected the write.
    const bool rejected = changes_[index] && replica.state != State::kUnread &&
                          replica.connection_generation == response.connection_generation &&
                          replica.cas == cas;
    replica = Replica{.state = response.item != nullptr ? State::kAbsent : State::kUnresponsive,
                      .rejects_writes = replica.rejects_writes || rejected,
                      .canonical_index = index,
                      .connection_generation = response.connection_generation,
                      .cas = cas,
                      .plaintext = {}};
    if (item == nullptr) continue;

    values[index] = &item->value;
    replica.canonical_index = 0;
    while (values[replica.canonical_index] == nullptr ||
           *values[replica.canonical_index] != item->value)
      ++replica.canonical_index;
    if (replica.canonical_index == index) unseal_replica(index, item->value, keys);
    replica.state = replicas_[replica.canonical_index].state;
    replica.has_old_key = replicas_[replica.canonical_index].has_old_key;
  }
  changes_ = {};
}

void ReplicaSet::unseal_replica(std::size_t replica, const std::string& sealed,
                                const Keyring& keys) {
  std::optional<Change>& change = changes_[replica];
  const bool is_own_write = change && !sealed.empty() && change->sealed == sealed;
  std::optional<std::string> plaintext =
      is_own_write ? std::move(change->plaintext) : keys.unseal(key_, sealed);
  const Keyring::Age age = keys.get_key_age(sealed);
  if (!plaintext) {
    replicas_[replica].state = age == Keyring::Age::kNewer ? State::kUnsupported : State::kCorrupt;
    return;
  }
  replicas_[replica].state = State::kPresent;
  replicas_[replica].has_old_key = age == Keyring::Age::kOlder;
  replicas_[replica].plaintext = std::move(*plaintext);
}

PerNodeRecords::PerNodeRecords(const Cluster& cluster, const std::string& key) {
  for (std::size_t node = 0; node < cluster.get_node_count(); ++node) {
    record_pointers_.push_back(&records_.emplace_back(key, Placement::make_single_node(node)));
  }
}

bool PerNodeRecords::has_changes() const {
  return std::ranges::any_of(records_, &ReplicaSet::has_changes);
}

}  // namespace sessiongate
