#include "lib/replication/repair/repair.h"

#include <algorithm>
#include <deque>

#include "lib/replication/repair/key_scan.h"
#include "lib/session/protocol/data_replicas.h"

namespace sessiongate {
namespace {

using Stage = RepairProgress::Stage;
using std::chrono::milliseconds;

constexpr Duration kRepairPeriod = std::chrono::minutes(15);
constexpr Duration kRetryPeriod = std::chrono::seconds(30);
constexpr Duration kPollInterval = milliseconds(100);
constexpr std::size_t kDataRecordsPerOperation = 32;

class Repair {
 public:
  Repair(Cluster& cluster, RepairClaim& claim, const RepairHooks& hooks)
      : cluster_(cluster), claim_(claim), hooks_(hooks) {}

  RepairReport run() {
    const Uptime start = cluster_.get_clock().get_uptime();
    wait_for_writers();
    for (std::size_t node = 0; node < cluster_.get_node_count(); ++node) {
      if (!report_progress({Stage::kListing, node, cluster_.get_node_count()})) break;
      key_scan_.scan_node(cluster_, cluster_.get_node(node), hooks_.stop,
                          [this] { claim_.renew(); });
    }
    report_.errors = key_scan_.errors;
    if (auto duplicate_error = find_duplicate_node(cluster_))
      report_.errors.push_back(std::move(*duplicate_error));
    UserBatches batches(key_scan_.users);
    while (
        report_progress({Stage::kReplicating, batches.get_done_count(), key_scan_.users.size()}) &&
        !batches.is_finished()) {
      repair_next_batch(batches);
    }
    if (first_error_) {
      report_.errors.push_back("some sessions lack a replica: " + first_error_->reason);
    }

    if (hooks_.stop.stop_requested()) {
      report_.errors = {"it was stopped"};
      claim_.abandon();
    } else {
      // No early retry otherwise: a node that is down triggers a repair when it recovers, and a
      // proxy never lists keys.
      const bool is_transient =
          key_scan_.is_retryable || (key_scan_.errors.empty() && first_error_);
      claim_.finish(report_.is_complete(), is_transient ? kRetryPeriod : kRepairPeriod);
    }
    report_.duration = cluster_.get_clock().get_uptime() - start;
    return report_;
  }

 private:
  struct DataOwner {
    SessionId id;
    Placement placement;
    WallTime absolute_expiry;
  };

  bool report_progress(const RepairProgress& progress) {
    if (hooks_.on_progress) hooks_.on_progress(progress);
    claim_.renew();
    return !hooks_.stop.stop_requested();
  }

  // Waits until every process has detected the recovered nodes, and has finished the operations
  // that skipped them.
  void wait_for_writers() {
    Clock& clock = cluster_.get_clock();
    const Uptime end = clock.get_uptime() + kMaxBreakerBackoff + cluster_.get_options().timeout +
                       cluster_.get_node_timeout();
    while (clock.get_uptime() < end && report_progress({Stage::kWaiting}))
      clock.sleep(kPollInterval);
  }

  void repair_next_batch(UserBatches& batches) {
    Operation operation(cluster_, cluster_.get_replica_count());
    UserRecordsMap users(operation);
    const std::span<UserRecords* const> batch = batches.read_next_batch(users);
    for (UserRecords* user : batch) {
      for (const UserIndex::Entry& entry : user->get_index_entries())
        user->get_or_add_session(entry.id);
    }
    UserRecords::reconcile_replicas(operation, batch);

    std::vector<DataOwner> owners;
    for (const UserRecords* user : batch) {
      if (!user->is_fully_replicated() && !first_error_) first_error_ = operation.make_error();
      for (const auto& [id, session] : user->get_sessions()) {
        if (!session.get_quorum_result().is_live()) continue;
        ++report_.session_count;
        report_.restored_count += session.was_restored() ? 1 : 0;
        if (std::ranges::binary_search(key_scan_.sessions_with_data, id)) {
          owners.push_back({id, user->get_placement(),
                            session.get_quorum_result().latest->times.absolute_expiry});
        }
      }
    }
    for (std::size_t index = 0; index < owners.size(); index += kDataRecordsPerOperation) {
      const auto chunk = std::span(owners).subspan(
          index, std::min(kDataRecordsPerOperation, owners.size() - index));
      // A concurrent revocation that deletes the written data looks like a rejected write, so retry
      // once.
      if (repair_data(chunk) && !first_error_) first_error_ = repair_data(chunk);
    }
  }

  // Returns the error if some replica is still incomplete.
  std::optional<Unavailable> repair_data(std::span<const DataOwner> owners) {
    Operation operation(cluster_, cluster_.get_replica_count());
    std::deque<SessionDataReplicas> data_replicas;
    std::vector<ReplicaSet*> records;
    for (const DataOwner& owner : owners) {
      records.push_back(
          &data_replicas.emplace_back(operation, owner.id, owner.placement).get_record());
    }
    std::vector<SessionData> desired;
    std::size_t complete_count = 0;
    while (operation.exchange_records(records)) {
      complete_count = 0;
      for (std::size_t index = 0; index < data_replicas.size(); ++index) {
        if (desired.size() == index) desired.push_back(data_replicas[index].merge_replicas());
        complete_count +=
            data_replicas[index].replicate(desired[index], owners[index].absolute_expiry);
      }
      if (std::ranges::none_of(records, &ReplicaSet::has_changes)) break;
    }
    if (complete_count < data_replicas.size() * cluster_.get_replica_count())
      return operation.make_error();
    return std::nullopt;
  }

  Cluster& cluster_;
  RepairClaim& claim_;
  const RepairHooks& hooks_;
  KeyScan key_scan_;
  RepairReport report_;
  std::optional<Unavailable> first_error_;
};

}  // namespace

RepairReport run_repair(Cluster& cluster, RepairClaim& claim, const RepairHooks& hooks) {
  return Repair(cluster, claim, hooks).run();
}

}  // namespace sessiongate
