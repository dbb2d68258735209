#pragma once

#include <functional>
#include <memory>

#include "lib/replication/node.h"
#include "tests/simulation/server.h"

namespace sessiongate::simulation {

// The extra latency of a request and of its reply.
struct Delay {
  Duration request{0};
  Duration reply{0};
};

// The simulated network path from one process to one server.
class Route final : public Node {
 public:
  Route(Server& server, Scheduler& scheduler) : server_(server), scheduler_(scheduler) {}

  // Delivers nothing for `duration`. Some requests sent during the partition arrive when it ends.
  void partition_for(Duration duration) { partitioned_until_ = scheduler_.get_time() + duration; }
  // `delays` is called for every request. Empty for no delays.
  void set_delays(std::function<Delay(const NodeRequest&)> delays) { delays_ = std::move(delays); }
  void set_resolve_delay(Duration delay) { resolve_delay_ = delay; }

  [[nodiscard]] const std::string& get_name() const override { return server_.get_name(); }
  std::unique_ptr<NodeConnection> create_connection() override;
  void resolve_address(Duration max_age) override;
  std::optional<NodeStatistics> fetch_statistics(Duration timeout) override;
  ListKeysResult list_keys(std::string_view prefix, const KeyVisitor& visit) override;

 private:
  class Connection;

  [[nodiscard]] bool is_partitioned() const { return scheduler_.get_time() < partitioned_until_; }
  [[nodiscard]] bool is_reachable() const {
    return !is_partitioned() && server_.is_alive() && !server_.is_hung();
  }

  Server& server_;
  Scheduler& scheduler_;
  Duration partitioned_until_{0};
  Duration resolve_delay_{0};
  std::function<Delay(const NodeRequest&)> delays_;
};

}  // namespace sessiongate::simulation
