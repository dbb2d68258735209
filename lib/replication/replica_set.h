#pragma once

#include <array>
#include <chrono>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/replication/cluster.h"

namespace sessiongate {

// The replicas of one key: their values at the last Operation::exchange_records, and the writes
// queued for the next. Use it with one Operation only, because a cas token is valid only on its
// connection.
class ReplicaSet {
 public:
  enum class State : std::uint8_t {
    kUnread,
    kUnresponsive,
    kAbsent,
    kPresent,
    kCorrupt,      // Does not unseal. Counts as no response; a conditional write may replace it.
    kUnsupported,  // Newer key or format. Counts as no response; a conditional write skips it.
  };

  ReplicaSet(std::string key, const Placement& placement)
      : key_(std::move(key)), placement_(placement) {}

  [[nodiscard]] std::size_t get_replica_count() const { return placement_.size; }
  [[nodiscard]] State get_state(std::size_t replica) const { return replicas_[replica].state; }
  [[nodiscard]] bool has_response(std::size_t replica) const {
    return get_state(replica) == State::kAbsent || get_state(replica) == State::kPresent;
  }
  [[nodiscard]] std::size_t count_responses() const;

  // Returns the unsealed value. Empty unless the replica is present.
  [[nodiscard]] std::string_view get_plaintext(std::size_t replica) const;
  // Whether the replica is sealed with a key older than the current sealing key.
  [[nodiscard]] bool needs_reseal(std::size_t replica) const {
    return replicas_[replica].has_old_key;
  }

  // Queues an add or a cas, which succeeds only if the replica is unchanged since it was read. Does
  // nothing if the write cannot succeed, so a loop that retries until all replicas match
  // terminates.
  void queue_conditional_write(std::size_t replica, std::string plaintext,
                               std::chrono::seconds ttl);
  // Queues an unconditional write.
  void queue_overwrite(std::size_t replica, std::string plaintext, std::chrono::seconds ttl);
  void queue_delete();

  [[nodiscard]] bool has_changes() const;

 private:
  friend class Operation;
  template <typename T>
  friend class Decoded;

  struct Replica {
    State state = State::kUnread;
    bool has_old_key = false;
    bool rejects_writes = false;
    std::size_t canonical_index =
        0;  // The first replica with equal bytes; only it has `plaintext`.
    unsigned connection_generation = 0;
    std::uint64_t cas = 0;
    std::string plaintext;
  };

  struct Change {
    Write::Verb verb;
    std::string plaintext = {};
    std::chrono::seconds ttl = {};
    std::string sealed = {};
  };

  // One node's response. `item` is null if the node did not respond.
  struct Response {
    const std::optional<Item>* item = nullptr;
    unsigned connection_generation = 0;
  };

  void seal_changes(const Keyring& keys);
  void apply_responses(const std::array<Response, kMaxReplicas>& responses, const Keyring& keys);
  void unseal_replica(std::size_t replica, const std::string& sealed, const Keyring& keys);

  std::string key_;
  Placement placement_;
  std::array<Replica, kMaxReplicas> replicas_;
  std::array<std::optional<Change>, kMaxReplicas> changes_;
};

// One key on all nodes, as one single-replica ReplicaSet per node.
class PerNodeRecords {
 public:
  PerNodeRecords(const Cluster& cluster, const std::string& key);
  PerNodeRecords(const PerNodeRecords&) = delete;
  PerNodeRecords& operator=(const PerNodeRecords&) = delete;

  // Ordered by node index.
  [[nodiscard]] const std::vector<ReplicaSet*>& get_records() const { return record_pointers_; }
  [[nodiscard]] bool has_changes() const;

 private:
  std::deque<ReplicaSet> records_;
  std::vector<ReplicaSet*> record_pointers_;
};

// The replicas of a record, decoded by T::decode. One that fails to decode becomes kUnsupported.
template <typename T>
class Decoded {
 public:
  Decoded() = default;
  explicit Decoded(ReplicaSet& record) {
    for (std::size_t replica = 0; replica < record.get_replica_count(); ++replica) {
      canonical_indexes_[replica] = replica;
      if (record.get_state(replica) != ReplicaSet::State::kPresent) continue;
      canonical_indexes_[replica] = record.replicas_[replica].canonical_index;
      if (canonical_indexes_[replica] == replica)
        values_[replica] = T::decode(record.get_plaintext(replica));
      if ((*this)[replica] == nullptr)
        record.replicas_[replica].state = ReplicaSet::State::kUnsupported;
    }
  }

  // Null unless the replica is present.
  [[nodiscard]] const T* operator[](std::size_t replica) const {
    const std::optional<T>& value = values_[canonical_indexes_[replica]];
    return value ? &*value : nullptr;
  }

 private:
  std::array<std::optional<T>, kMaxReplicas> values_;
  std::array<std::size_t, kMaxReplicas> canonical_indexes_ = {};
};

}  // namespace sessiongate
