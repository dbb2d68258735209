#include "lib/session/protocol/user_records.h"

#include <algorithm>
#include <tuple>

#include "lib/session/protocol/expiry.h"

namespace sessiongate {
namespace {

// Whether any node's index has another session of the family of `id`.
bool has_indexed_family_member(const Decoded<SortedIndex>& indexes, std::size_t replica_count,
                               const SessionId& id) {
  const auto get_entry_family = [](const UserIndex::Entry& entry) {
    return get_family_id(entry.id);
  };
  const auto is_other_session = [&](const UserIndex::Entry& entry) { return entry.id != id; };
  for (std::size_t replica = 0; replica < replica_count; ++replica) {
    if (indexes[replica] == nullptr) continue;
    const auto members = std::ranges::equal_range(indexes[replica]->entries, get_family_id(id), {},
                                                  get_entry_family);
    if (std::ranges::any_of(members, is_other_session)) return true;
  }
  return false;
}

}  // namespace

UserRecords::UserRecords(Operation& operation, const UserHash& user_hash)
    : operation_(operation),
      user_hash_(user_hash),
      placement_(operation.get_cluster().compute_placement(user_hash)),
      index_(operation.get_cluster().get_key_names().make_key(RecordKind::kUserIndex, user_hash),
             placement_) {}

SessionReplicas& UserRecords::get_or_add_session(const SessionId& id) {
  return sessions_.try_emplace(id, operation_, id, placement_).first->second;
}

SessionReplicas& UserRecords::create_session(const SessionId& id, SessionRecord record) {
  SessionReplicas& replicas = get_or_add_session(id);
  std::vector<UserIndex::Entry> entry;
  if (const auto added = replicas.create(std::move(record)).add) entry.push_back(*added);
  // These writes use add: they save a round trip if the user has no index, and otherwise have no
  // effect.
  for (std::size_t replica = 0; replica < index_.get_replica_count(); ++replica)
    update_index(replica, entry, {});
  return replicas;
}

void UserRecords::reconcile_replicas() { reconcile_replicas(operation_, std::array{this}); }

void UserRecords::reconcile_replicas(Operation& operation, std::span<UserRecords* const> users) {
  std::vector<UserRecords*> pending(users.begin(), users.end());
  std::vector<ReplicaSet*> records;
  while (!pending.empty()) {
    records.clear();
    for (UserRecords* user : pending) user->collect_records(records);
    if (!operation.exchange_records(records)) return;
    std::erase_if(pending, [](UserRecords* user) { return !user->evaluate_replicas(); });
  }
}

bool UserRecords::read_indexes(Operation& operation, std::span<UserRecords* const> users) {
  std::vector<ReplicaSet*> indexes;
  for (UserRecords* user : users) indexes.push_back(&user->index_);
  if (!operation.exchange_records(indexes)) return false;
  for (UserRecords* user : users) user->entries_ = Decoded<SortedIndex>(user->index_);
  return true;
}

std::vector<UserIndex::Entry> UserRecords::get_index_entries() const {
  std::vector<UserIndex::Entry> all;
  for (std::size_t replica = 0; replica < index_.get_replica_count(); ++replica) {
    const UserIndex* const index = entries_[replica];
    if (index != nullptr) all.insert(all.end(), index->entries.begin(), index->entries.end());
  }
  std::ranges::sort(all, [](const UserIndex::Entry& left, const UserIndex::Entry& right) {
    return std::tie(left.created, left.id, left.absolute_expiry) <
           std::tie(right.created, right.id, right.absolute_expiry);
  });
  all.erase(std::ranges::unique(all, {}, &UserIndex::Entry::id).begin(), all.end());
  return all;
}

bool UserRecords::is_in_every_index(const SessionId& id) const {
  for (std::size_t replica = 0; replica < index_.get_replica_count(); ++replica) {
    if (entries_[replica] != nullptr && entries_[replica]->find(id) == nullptr) return false;
  }
  return true;
}

void UserRecords::collect_records(std::vector<ReplicaSet*>& records) {
  fully_replicated_ = false;
  records.insert(records.end(), extra_records_.begin(), extra_records_.end());
  extra_records_.clear();
  for (auto& [id, session] : sessions_) session.collect_records(records);
  records.push_back(&index_);
}

bool UserRecords::evaluate_replicas() {
  entries_ = Decoded<SortedIndex>(index_);
  fully_replicated_ = index_.count_responses() == index_.get_replica_count();
  bool has_pending_writes = false;
  std::vector<UserIndex::Entry> additions;
  std::vector<SessionId> removals;
  for (auto& [id, session] : sessions_) {
    const SessionReplicas::IndexUpdate index_update = session.evaluate_replicas(index_, entries_);
    if (index_update.add) additions.push_back(*index_update.add);
    if (index_update.remove) removals.push_back(id);
    has_pending_writes = has_pending_writes || session.has_changes();
    fully_replicated_ = fully_replicated_ && session.is_fully_replicated();
  }
  for (std::size_t replica = 0; replica < index_.get_replica_count(); ++replica) {
    update_index(replica, additions, removals);
  }
  return has_pending_writes || index_.has_changes();
}

// Each node's index is updated independently. Copying entries between nodes would let a session
// that lacks a quorum regain one.
void UserRecords::update_index(std::size_t replica, std::span<const UserIndex::Entry> additions,
                               std::span<const SessionId> removals) {
  const SortedIndex empty_index;
  const SortedIndex* const read = entries_[replica];
  const SortedIndex& stored = read != nullptr ? *read : empty_index;
  const auto is_missing = [&](const UserIndex::Entry& entry) {
    return stored.find(entry.id) == nullptr;
  };
  const WallTime expiry_cutoff =
      operation_.get_start_time() - compute_grace_period(operation_.get_cluster());
  // The nodes respond at different times, so a read could miss both a session and its successor. A
  // replaced session's entry is therefore only marked expired, and stays for the grace period.
  const auto is_removed = [&](const UserIndex::Entry& entry) {
    return std::ranges::binary_search(removals, entry.id);
  };
  const auto is_obsolete = [&](const UserIndex::Entry& entry) {
    return entry.absolute_expiry < expiry_cutoff ||
           (is_removed(entry) &&
            !has_indexed_family_member(entries_, index_.get_replica_count(), entry.id));
  };
  const auto needs_earlier_expiry = [&](const UserIndex::Entry& entry) {
    return entry.absolute_expiry > operation_.get_start_time() && is_removed(entry);
  };
  if (std::ranges::none_of(additions, is_missing) &&
      std::ranges::none_of(stored.entries, is_obsolete) &&
      std::ranges::none_of(stored.entries, needs_earlier_expiry) && !index_.needs_reseal(replica)) {
    return;
  }

  SortedIndex edited = stored;
  std::erase_if(edited.entries, is_obsolete);
  for (UserIndex::Entry& entry : edited.entries) {
    if (needs_earlier_expiry(entry)) entry.absolute_expiry = operation_.get_start_time();
  }
  std::ranges::copy_if(additions, std::back_inserter(edited.entries), is_missing);
  edited.sort();
  WallTime absolute_expiry = operation_.get_start_time();
  for (const UserIndex::Entry& entry : edited.entries)
    absolute_expiry = std::max(absolute_expiry, entry.absolute_expiry);
  fully_replicated_ = false;
  index_.queue_conditional_write(
      replica, edited.encode(),
      compute_ttl(operation_.get_cluster(), absolute_expiry, operation_.get_start_time()));
}

}  // namespace sessiongate
