#include "lib/session/protocol/counters.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <map>
#include <tuple>

#include "lib/encoding/counter_record.h"
#include "lib/session/protocol/expiry.h"

namespace sessiongate {
namespace {

constexpr std::size_t kMaxWriters = 16;
constexpr std::size_t kMaxEntries = 32;

// The replicas of the counter record `name`.
class CounterReplicas {
 public:
  CounterReplicas(Operation& operation, RecordKind kind, std::string_view name)
      : CounterReplicas(
            operation, kind,
            ByteReader(
                as_byte_view(operation.get_cluster().get_keyring().compute_digest("tally", name)))
                .get<UserHash>()) {}

  [[nodiscard]] ReplicaSet& get_record() { return record_; }

  // Returns the replicas without their expired counts.
  [[nodiscard]] std::array<CounterRecord, kMaxReplicas> read_replicas() {
    const Decoded<CounterRecord> decoded(record_);
    std::array<CounterRecord, kMaxReplicas> replicas;
    for (std::size_t replica = 0; replica < record_.get_replica_count(); ++replica) {
      const CounterRecord* const counter_record = decoded[replica];
      if (counter_record == nullptr) continue;
      const auto has_expired = [&](const auto& counter) {
        return counter.expires_at <= operation_.get_start_time();
      };
      replicas[replica] = *counter_record;
      if (has_expired(*counter_record)) replicas[replica].count = 0;
      std::erase_if(replicas[replica].entries, has_expired);
    }
    return replicas;
  }

  void write_replica(std::size_t replica, const CounterRecord& counter_record) {
    WallTime expires_at = std::max(counter_record.expires_at, operation_.get_start_time());
    for (const CounterRecord::Entry& entry : counter_record.entries)
      expires_at = std::max(expires_at, entry.expires_at);
    record_.queue_conditional_write(
        replica, counter_record.encode(),
        compute_ttl(operation_.get_cluster(), expires_at, operation_.get_start_time()));
  }

 private:
  CounterReplicas(Operation& operation, RecordKind kind, const UserHash& key_hash)
      : operation_(operation),
        record_(operation.get_cluster().get_key_names().make_key(kind, key_hash),
                operation.get_cluster().compute_placement(key_hash)) {}

  Operation& operation_;
  ReplicaSet record_;
};

// Applies `change` to `counter`, a CounterRecord or one of its entries.
CounterResult apply_change(auto& counter, const CounterChange& change, WallTime now) {
  const std::uint32_t previous = counter.count;
  counter.count = static_cast<std::uint32_t>(std::clamp<std::int64_t>(
      std::int64_t{previous} + change.delta, 0, std::numeric_limits<std::uint32_t>::max()));
  if (change.delta > 0 && (previous == 0 || change.restarts_window)) {
    counter.expires_at = now + change.window;
  }
  const Duration remaining = counter.count == 0 ? Duration::zero() : counter.expires_at - now;
  return {.count = counter.count,
          .expires_in = std::chrono::ceil<std::chrono::seconds>(remaining),
          .decrease = previous - std::min(previous, counter.count)};
}

CounterRecord::Entry& find_or_add_entry(CounterRecord& counter_record, std::uint64_t subject) {
  const auto found =
      std::ranges::find(counter_record.entries, subject, &CounterRecord::Entry::subject);
  return found != counter_record.entries.end() ? *found
                                               : counter_record.entries.emplace_back(subject);
}

// Evicts the lowest counts beyond kMaxEntries, but never a subject of `changes`.
void evict_entries(CounterRecord& counter_record, std::span<const CounterChange> changes) {
  std::erase_if(counter_record.entries,
                [](const CounterRecord::Entry& entry) { return entry.count == 0; });
  const auto get_priority = [&](const CounterRecord::Entry& entry) {
    return std::tuple(std::ranges::contains(changes, entry.subject, &CounterChange::subject),
                      entry.count, entry.expires_at);
  };
  while (counter_record.entries.size() > kMaxEntries) {
    const auto evicted = std::ranges::min_element(counter_record.entries, {}, get_priority);
    if (counter_record.count == 0) counter_record.expires_at = evicted->expires_at;
    counter_record.count += evicted->count;
    counter_record.entries.erase(evicted);
  }
}

// One call's changes to one record. They are atomic on each replica.
struct CounterUpdate {
  CounterReplicas counter_replicas;
  std::vector<CounterChange> changes = {};
  // For each replica, the result of each change. It is final once the replica is confirmed.
  std::array<std::vector<CounterResult>, kMaxReplicas> results = {};
  std::array<bool, kMaxReplicas> confirmed = {};

  void evaluate_replicas(const Nonce& writer, WallTime now) {
    std::array<CounterRecord, kMaxReplicas> replicas = counter_replicas.read_replicas();
    for (std::size_t replica = 0; replica < counter_replicas.get_record().get_replica_count();
         ++replica) {
      if (confirmed[replica]) continue;
      CounterRecord& counter_record = replicas[replica];
      if (counter_record.was_written_by(writer) ||
          !apply_changes(counter_record, results[replica], now)) {
        confirmed[replica] = counter_replicas.get_record().has_response(replica);
        continue;
      }
      if (counter_record.writers.size() >= kMaxWriters)
        counter_record.writers.erase(counter_record.writers.begin());
      counter_record.writers.push_back(writer);
      counter_replicas.write_replica(replica, counter_record);
    }
  }

  // Returns whether `counter_record` was modified.
  bool apply_changes(CounterRecord& counter_record, std::vector<CounterResult>& counts,
                     WallTime now) const {
    counts.clear();
    bool is_modified = false;
    for (const CounterChange& change : changes) {
      counts.push_back(
          change.subject == 0
              ? apply_change(counter_record, change, now)
              : apply_change(find_or_add_entry(counter_record, change.subject), change, now));
      is_modified = is_modified || change.delta > 0 || counts.back().decrease > 0;
    }
    evict_entries(counter_record, changes);
    return is_modified;
  }

  // Returns the result of changes[index], or std::nullopt if fewer than `quorum` replicas
  // confirmed.
  [[nodiscard]] std::optional<CounterResult> merge_results(std::size_t index,
                                                           std::size_t quorum) const {
    std::vector<CounterResult> counts;
    for (std::size_t replica = 0; replica < kMaxReplicas; ++replica) {
      if (confirmed[replica]) counts.push_back(results[replica][index]);
    }
    if (counts.size() < quorum) return std::nullopt;
    CounterResult merged = std::ranges::max(counts, {}, [](const CounterResult& result) {
      return std::pair(result.count, result.expires_in);
    });
    std::ranges::sort(counts, std::greater(), &CounterResult::decrease);
    merged.decrease = counts[counts.size() / 2].decrease;
    return merged;
  }
};

}  // namespace

OrUnavailable<std::vector<CounterResult>> apply_counter_changes(
    Operation& operation, std::span<const CounterChange> changes) {
  std::map<std::string_view, CounterUpdate> updates;
  std::vector<ReplicaSet*> records;
  std::vector<std::pair<const CounterUpdate*, std::size_t>> positions;  // Of each of `changes`.
  for (const CounterChange& change : changes) {
    const auto [found, added] = updates.try_emplace(
        change.name, CounterUpdate{.counter_replicas = CounterReplicas(
                                       operation, RecordKind::kCounter, change.name)});
    CounterUpdate& update = found->second;
    positions.emplace_back(&update, update.changes.size());
    update.changes.push_back(change);
    if (added) records.push_back(&update.counter_replicas.get_record());
  }
  const Nonce writer = generate_nonce();
  while (operation.exchange_records(records)) {
    for (auto& [name, update] : updates)
      update.evaluate_replicas(writer, operation.get_start_time());
    if (std::ranges::none_of(records, &ReplicaSet::has_changes)) break;
  }

  std::vector<CounterResult> counts;
  for (const auto& [update, index] : positions) {
    const std::optional<CounterResult> count =
        update->merge_results(index, operation.get_cluster().get_quorum());
    if (!count) return operation.make_error();
    counts.push_back(*count);
  }
  return counts;
}

OrUnavailable<bool> claim_name(Operation& operation, std::string_view name,
                               std::chrono::seconds period) {
  CounterReplicas counter_replicas(operation, RecordKind::kClaim, name);
  ReplicaSet& record = counter_replicas.get_record();
  const CounterRecord claim{
      .expires_at = operation.get_start_time() + period, .count = 1, .writers = {generate_nonce()}};
  std::size_t own_count = 0;
  std::size_t other_count = 0;
  while (operation.exchange_records(record)) {
    const std::array<CounterRecord, kMaxReplicas> replicas = counter_replicas.read_replicas();
    own_count = std::ranges::count(replicas, claim.writers, &CounterRecord::writers);
    other_count = std::ranges::count(replicas, 1U, &CounterRecord::count) - own_count;
    // One replica is enough to reject the claim: the holder's other replicas may have been lost.
    if (other_count > 0 || record.count_responses() < operation.get_cluster().get_majority()) break;
    for (std::size_t replica = 0; replica < record.get_replica_count(); ++replica) {
      if (replicas[replica].count == 0) counter_replicas.write_replica(replica, claim);
    }
    if (!record.has_changes()) break;
  }
  if (own_count >= operation.get_cluster().get_majority()) return true;
  if (other_count > 0) return false;
  return operation.make_error();
}

}  // namespace sessiongate
