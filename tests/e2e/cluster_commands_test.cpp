#include <algorithm>
#include <boost/test/unit_test.hpp>

#include "tests/support/cluster.h"
#include "tests/support/gate.h"

namespace sessiongate::test {
namespace {

struct ClusterFixture {
  [[nodiscard]] bool status_contains(std::string_view text) {
    return gate.run_command_checked({"cluster", "status"}).find(text) != std::string::npos;
  }

  Cluster nodes{3};
  Gate gate{{.servers = nodes.get_addresses()}};
};

constexpr std::string_view kSafeToRestart = "It is safe to restart one node.";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(cluster_commands, ClusterFixture)

BOOST_AUTO_TEST_CASE(repair_succeeds_only_if_fully_replicated) {
  BOOST_TEST(gate.create_sessions({"ann", "bob"}).size() == 2);
  nodes[1].kill();
  BOOST_TEST(status_contains("Do not restart a node now: " + nodes[1].get_address() + " is down."));
  const ProcessResult failed = gate.run_command({"cluster", "repair"});
  BOOST_TEST(failed.status == 1);
  BOOST_TEST(failed.errors.find(nodes[1].get_address()) != std::string::npos);

  nodes[1].restart();
  BOOST_TEST(status_contains("may lack replicas"));
  BOOST_TEST(gate.run_command_checked({"cluster", "repair"})
                 .starts_with("Checked 2 sessions and restored 2 in"));
  BOOST_TEST(status_contains(kSafeToRestart));
  const std::string json = gate.run_command_checked({"cluster", "status", "--json"});
  BOOST_TEST(json.find(R"("safe_to_restart": true)") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(idle_session_survives_rolling_restart) {
  gate.start();
  const std::string cookie = gate.create_session("ann");
  for (Memcached& node : nodes) {
    BOOST_TEST_REQUIRE(wait_until([&] { return status_contains(kSafeToRestart); }));
    node.restart();
  }
  BOOST_TEST(gate.authorize("wiki", cookie).status == 204);
}

BOOST_AUTO_TEST_CASE(revoke_all_revokes_every_session_and_reports_unresponsive_nodes) {
  gate.configure({.servers = nodes.get_addresses(), .tables = "[audit]\nfile = \"audit.log\""});
  gate.start();
  const auto count_allowed = [&](const Lines& cookies) {
    return std::ranges::count_if(cookies, [&](const std::string& cookie) {
      return gate.authorize("wiki", cookie).status == 204;
    });
  };
  Lines cookies = gate.create_sessions({"ann", "bob", "ann"});
  BOOST_TEST(gate.run_command({"session", "revoke", "--all", "--user", "ann"}).status == 2);
  BOOST_TEST(count_allowed(cookies) == 3);
  BOOST_TEST(gate.run_command_checked({"session", "revoke", "--all"}) == "Revoked 3 sessions.\n");
  BOOST_TEST(count_allowed(cookies) == 0);
  BOOST_TEST(
      contains(read_file(gate.get_directory().get_path("audit.log")), "session revoke --all\""));

  cookies = gate.create_sessions({"ann", "bob"});
  BOOST_TEST(count_allowed(cookies) == 2);
  nodes[1].kill();
  const ProcessResult unconfirmed = gate.run_command({"session", "revoke", "--all"});
  BOOST_TEST(unconfirmed.status == 1);
  BOOST_TEST(contains(unconfirmed.errors, nodes[1].get_address() + " does not respond"),
             unconfirmed.errors);
  BOOST_TEST(count_allowed(cookies) == 0);
}

BOOST_AUTO_TEST_CASE(status_reports_evictions) {
  const Memcached small_node(Memcached::Transport::kIpv4, {"-m", "2"});
  const std::string item = " 0 0 100000\r\n" + std::string(100'000, 'x');
  for (int number = 0; number < 100; ++number) {
    static_cast<void>(small_node.send_command("set filler" + std::to_string(number) + item));
  }
  gate.configure({.servers = {small_node.get_address()}});
  BOOST_TEST(status_contains("Give it more memory"));
  BOOST_TEST(status_contains("there is only one node"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
