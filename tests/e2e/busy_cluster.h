#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/cluster.h"
#include "tests/support/gate.h"

namespace sessiongate::test {

// Two gates on the first three of `node_count` nodes, under a constant load of authorization
// requests with known expected results. One gate has no near cache, so it reads the nodes for every
// request.
class LoadedCluster {
 public:
  explicit LoadedCluster(std::size_t node_count = 3);

  // Logs in five users, who then stay idle, and logs out one session at each gate, whose cookie
  // joins the load. Reads the new keys from `healthy_node`.
  void churn_sessions(const Memcached& healthy_node);
  // Returns when each gate has served 100 more authorization requests.
  void wait_for_requests();
  // Whether `node` has a replica of every live session. Only a repair replicates the idle ones.
  [[nodiscard]] bool is_fully_replicated(const Memcached& node) const;
  // Sets the node list of both gates to `addresses` and reloads them.
  void set_nodes(const std::vector<std::string>& addresses);
  // Stops the load. Fails the test for any incorrect response, during the load or in a final pass
  // over all sessions.
  void verify_responses();

  Cluster nodes;
  Gate gate;

 private:
  struct Login {
    std::string user;  // Empty once logged out.
    std::string cookie;
  };

  std::vector<Login> log_in(std::size_t count);
  std::vector<Login> log_in_permanently(std::size_t count, const Memcached& healthy_node);
  void generate_load(const std::stop_token& stop, const Gate& target,
                     std::atomic<int>& request_count);

  std::unique_ptr<Gate> uncached_gate_;
  std::size_t user_count_ = 0;
  std::vector<Login> idle_logins_;
  std::vector<Login> logins_to_revoke_;
  std::set<std::string> keys_to_revoke_;
  std::set<std::string> live_keys_;

  std::mutex mutex_;  // Guards the next three members.
  std::vector<Login> active_logins_;
  Lines incorrect_responses_;
  int unavailable_count_ = 0;

  std::array<std::atomic<int>, 2> request_counts_{};
  std::vector<std::jthread> load_threads_;
};

}  // namespace sessiongate::test
