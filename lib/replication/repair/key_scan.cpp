#include "lib/replication/repair/key_scan.h"

#include <algorithm>

namespace sessiongate {
namespace {

constexpr Duration kBusyBackoff = std::chrono::milliseconds(100);
constexpr int kMaxBusyRetries = 200;

template <typename T>
void sort_distinct(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
}

}  // namespace

// Reads all of the node's keys before processing any: the node serves no one else while it waits
// for this reader.
void KeyScan::scan_node(Cluster& cluster, Node& node, const std::stop_token& stop,
                        const std::function<void()>& on_busy) {
  const Node::KeyVisitor collect_key = [&](std::string_view suffix) {
    if (const auto user_hash = KeyNames::parse_subject<UserHash>(RecordKind::kUserIndex, suffix)) {
      users.push_back(*user_hash);
    } else if (const auto id =
                   KeyNames::parse_subject<SessionId>(RecordKind::kSessionData, suffix)) {
      sessions_with_data.push_back(*id);
    }
    return !stop.stop_requested();
  };
  Node::ListKeysResult result = node.list_keys(cluster.get_key_names().get_prefix(), collect_key);
  for (int retry_count = 0; result == Node::ListKeysResult::kBusy && retry_count < kMaxBusyRetries;
       ++retry_count) {
    cluster.get_clock().sleep(kBusyBackoff);
    if (on_busy) on_busy();
    if (stop.stop_requested()) return;
    result = node.list_keys(cluster.get_key_names().get_prefix(), collect_key);
  }
  // After each node, so that memory does not grow with the number of replicas.
  sort_distinct(users);
  sort_distinct(sessions_with_data);

  if (result == Node::ListKeysResult::kComplete) return;
  if (result == Node::ListKeysResult::kRefused) {
    errors.push_back(node.get_name() + " does not list its keys (a proxy, or memcached -X)");
  } else if (node.fetch_statistics(cluster.get_node_timeout())) {
    errors.push_back(node.get_name() + " did not finish listing its keys");
    is_retryable = true;
  } else {
    errors.push_back(node.get_name() + " does not respond");
  }
}

std::span<UserRecords* const> UserBatches::read_next_batch(UserRecordsMap& users) {
  for (const UserHash& user_hash :
       user_hashes_.subspan(done_count_, std::min(user_hashes_.size() - done_count_, batch_size_)))
    users[user_hash];
  users.reconcile_replicas();
  std::size_t batch_size = 0;
  for (std::size_t session_count = 0;
       batch_size < users.get_users().size() && session_count < kMaxBatchSessions; ++batch_size) {
    session_count += users.get_users()[batch_size]->get_index_entries().size();
  }
  batch_size_ = std::min(kMaxBatchUsers, batch_size + 1 + (batch_size / 4));
  done_count_ += batch_size;
  return users.get_users().first(batch_size);
}

}  // namespace sessiongate
