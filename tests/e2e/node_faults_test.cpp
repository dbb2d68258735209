#include <boost/test/unit_test.hpp>

#include "tests/e2e/busy_cluster.h"

namespace sessiongate::test {
namespace {

// The node at `first_node_index` hangs, and so misses logins and logouts. Then each node in turn
// loses its data. The test never runs `cluster repair`.
void inject_every_fault(std::size_t first_node_index) {
  LoadedCluster cluster;
  std::size_t node_index = first_node_index;
  const auto inject_fault = [&](const char* name, auto fault, auto recovery) {
    BOOST_TEST_INFO_SCOPE(name << " of node " << node_index % 3);
    Memcached& node = cluster.nodes[node_index % 3];
    const Memcached& healthy = cluster.nodes[++node_index % 3];
    std::invoke(fault, node);
    cluster.wait_for_requests();
    cluster.churn_sessions(healthy);
    cluster.wait_for_requests();
    std::invoke(recovery, node);
    for (const Memcached& replica_node : cluster.nodes) {
      BOOST_TEST_REQUIRE(wait_until([&] { return cluster.is_fully_replicated(replica_node); }));
    }
  };
  const auto do_nothing = [](Memcached& /*node*/) {};
  inject_fault("SIGSTOP", &Memcached::pause, &Memcached::resume);
  inject_fault("kill -9", &Memcached::kill, &Memcached::restart);
  inject_fault("flush", &Memcached::flush, do_nothing);
  inject_fault("restart", &Memcached::restart, do_nothing);
  cluster.verify_responses();
}

}  // namespace

// Three suites, so that they run in parallel. Together they inject each fault into each node.
BOOST_AUTO_TEST_SUITE(faults_from_node_0)
BOOST_AUTO_TEST_CASE(no_session_is_lost_or_resurrected) { inject_every_fault(0); }
BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(faults_from_node_1)
BOOST_AUTO_TEST_CASE(no_session_is_lost_or_resurrected) { inject_every_fault(1); }
BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(faults_from_node_2)
BOOST_AUTO_TEST_CASE(no_session_is_lost_or_resurrected) { inject_every_fault(2); }
BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(node_list)

BOOST_AUTO_TEST_CASE(a_node_is_added_and_another_removed_under_load) {
  LoadedCluster cluster(4);
  std::vector<std::string> addresses = cluster.nodes.get_addresses();
  cluster.churn_sessions(cluster.nodes[0]);
  cluster.set_nodes(addresses);
  cluster.wait_for_requests();
  BOOST_TEST_REQUIRE(
      wait_until([&] { return cluster.gate.run_command({"cluster", "repair"}).status == 0; }));

  addresses.erase(addresses.begin());
  cluster.set_nodes(addresses);
  cluster.nodes[0].kill();
  for (std::size_t node = 1; node <= 3; ++node) {
    BOOST_TEST_REQUIRE(
        wait_until([&] { return cluster.is_fully_replicated(cluster.nodes[node]); }));
  }
  cluster.churn_sessions(cluster.nodes[3]);
  cluster.verify_responses();
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
