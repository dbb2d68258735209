#pragma once

#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "lib/replication/cluster.h"
#include "lib/session/protocol/user_records.h"

namespace sessiongate {

// The users and session data records found in the nodes' key listings.
struct KeyScan {
  // `on_busy` is called periodically while the node is listing its keys for another client.
  void scan_node(Cluster& cluster, Node& node, const std::stop_token& stop = {},
                 const std::function<void()>& on_busy = {});

  std::vector<UserHash> users;  // Both are sorted.
  std::vector<SessionId> sessions_with_data;
  std::vector<std::string> errors;  // One for each node that was not listed in full.
  bool is_retryable = false;
};

// Iterates over users in batches small enough not to delay a node's session lookups for long.
class UserBatches {
 public:
  explicit UserBatches(std::span<const UserHash> user_hashes) : user_hashes_(user_hashes) {}

  [[nodiscard]] std::size_t get_done_count() const { return done_count_; }
  [[nodiscard]] bool is_finished() const { return done_count_ == user_hashes_.size(); }

  // Adds the next batch to `users`, which must be empty, and reads its indexes.
  [[nodiscard]] std::span<UserRecords* const> read_next_batch(UserRecordsMap& users);

 private:
  static constexpr std::size_t kMaxBatchUsers = 256;
  static constexpr std::size_t kMaxBatchSessions = 512;

  std::span<const UserHash> user_hashes_;
  std::size_t done_count_ = 0;
  std::size_t batch_size_ = kMaxBatchUsers;  // Shrinks while users have many sessions each.
};

}  // namespace sessiongate
