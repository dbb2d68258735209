#include <algorithm>
#include <boost/test/unit_test.hpp>

#include "lib/replication/repair/reports.h"
#include "tests/store/installation.h"
#include "tests/support/network.h"

namespace sessiongate::test {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;

std::size_t count_failed_nodes(SessionStore& store) {
  return std::ranges::count_if(store.get_node_health(),
                               [](const NodeHealth& node) { return node.failure.has_value(); });
}

void corrupt_record(const Memcached& node, const std::string& key) {
  BOOST_TEST_REQUIRE(node.send_command("set " + key + " 0 0 4\r\njunk") == "STORED\r\n");
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(node_faults, StoreFixture)

BOOST_AUTO_TEST_CASE(read_repair_keeps_session_when_two_nodes_fail_in_sequence) {
  StoreFixture fixture(2);
  const auto store = fixture.open_store();
  const Login login = log_in(*store, "ann");
  fixture.nodes[0].kill();
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "ann");
  fixture.nodes[0].restart();
  fixture.clock.sleep(seconds(1));
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "ann");
  fixture.nodes[1].kill();
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "ann");

  BOOST_TEST(lookup_cookie(*store, log_in(*store, "bob").cookie) == "bob");
  BOOST_TEST(store->revoke_session(login.session).unconfirmed.has_value());
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "no session");
}

BOOST_AUTO_TEST_CASE(read_repair_restores_each_restarted_node) {
  const auto store = open_store();
  const Login login = log_in(*store, "ann");
  for (Memcached& node : nodes) {
    node.restart();
    BOOST_TEST(lookup_cookie(*store, login.cookie) == "ann");
    BOOST_TEST(
        (has_key(node, get_session_key(login.session)) && has_key(node, get_index_key("ann"))));
  }
}

BOOST_AUTO_TEST_CASE(operations_succeed_with_one_of_three_nodes_down) {
  const auto store = open_store();
  nodes[1].kill();
  const Login login = log_in(*store, "ann");
  clock.sleep(minutes(5));
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "ann");
  BOOST_TEST(list_session_ids(*store, "ann").size() == 1);
  const RevocationResult revocation = store->revoke_all_for_user("ann");
  BOOST_TEST((revocation.session_count == 1 && !revocation.unconfirmed));
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "no session");
}

BOOST_AUTO_TEST_CASE(quorum_loss_returns_unavailable_and_names_failed_nodes) {
  const auto store = open_store();
  const Login login = log_in(*store, "ann");
  nodes[0].kill();
  nodes[2].kill();
  const Lookup lookup = store->resolve_session({.cookie_header = login.cookie}).lookup;
  BOOST_TEST(std::get<Unavailable>(lookup).reason.find(nodes[2].get_address()) !=
             std::string::npos);
  BOOST_TEST(std::holds_alternative<Unavailable>(store->create_session({.user = "bob"}, {})));
  BOOST_TEST(std::holds_alternative<Unavailable>(store->list_user_sessions("ann")));
  BOOST_TEST(std::holds_alternative<Unavailable>(store->claim_once("code", minutes(1))));
  BOOST_TEST(store->revoke_all_for_user("bob").unconfirmed.has_value());
  BOOST_TEST(store->revoke_by_id(format_session_id(generate_session_id())).unconfirmed.has_value());
}

BOOST_AUTO_TEST_CASE(hung_node_is_skipped_until_health_check_succeeds) {
  options.timeout = seconds(5);
  const auto store = open_store(SessionStore::MaintenanceMode::kCaller);
  const Login login = log_in(*store, "ann");
  nodes[0].pause();
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "ann");
  BOOST_TEST(count_failed_nodes(*store) == 1);

  // If each lookup waited for the timeout, the test would time out.
  for (int count = 0; count < 1000; ++count)
    BOOST_TEST(lookup_cookie(*store, login.cookie) == "ann");
  nodes[0].resume();
  BOOST_TEST(wait_until([&] {
    store->check_nodes();
    return count_failed_nodes(*store) == 0;
  }));
  BOOST_TEST(nodes[0].get_statistic("cmd_get") < 200);
}

BOOST_AUTO_TEST_CASE(all_nodes_hung_returns_unavailable_and_keeps_session) {
  const Login login = log_in(*open_store(), "ann");
  options.timeout = seconds(1);
  const auto store = open_store();
  for (Memcached& node : nodes) node.pause();
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "unavailable");
  for (Memcached& node : nodes) node.resume();
  BOOST_TEST(wait_until([&] { return lookup_cookie(*store, login.cookie) == "ann"; }));
}

BOOST_AUTO_TEST_CASE(revocation_without_quorum_writes_to_responsive_replica) {
  options.timeout = seconds(5);
  const auto store = open_store();
  const Login login = log_in(*store, "ann");
  nodes[0].pause();
  nodes[1].pause();
  BOOST_TEST(store->revoke_session(login.session).unconfirmed.has_value());
  nodes[0].resume();
  nodes[1].resume();
  BOOST_TEST(lookup_cookie(*open_store(), login.cookie) == "no session");
}

BOOST_AUTO_TEST_CASE(replica_that_missed_revocation_does_not_restore_session) {
  const Login login = log_in(*open_store(), "ann");
  options.servers.pop_back();
  BOOST_TEST(!open_store()->revoke_session(login.session).unconfirmed);
  nodes[0].flush();
  nodes[1].flush();
  options.servers = nodes.get_addresses();
  BOOST_TEST(lookup_cookie(*open_store(), login.cookie) == "no session");
  BOOST_TEST(!has_key(nodes[0], get_session_key(login.session)));
}

BOOST_AUTO_TEST_CASE(revoke_all_invalidates_session_with_evicted_index) {
  const auto store = open_store();
  const Login login = log_in(*store, "ann");
  for (const Memcached& node : nodes) {
    BOOST_TEST(node.send_command("delete " + get_index_key("ann")) == "DELETED\r\n");
  }
  BOOST_TEST(!store->revoke_all_for_user("ann").unconfirmed);
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "no session");
}

BOOST_AUTO_TEST_CASE(corrupt_replica_is_excluded_from_quorum_and_repaired) {
  const auto store = open_store();
  const Login login = log_in(*store, "ann");
  for (const Memcached& node : nodes) {
    corrupt_record(node, get_session_key(login.session));
    corrupt_record(node, get_index_key("ann"));
    BOOST_TEST(lookup_cookie(*store, login.cookie) == "ann");
  }
  corrupt_record(nodes[0], get_session_key(login.session));
  corrupt_record(nodes[1], get_session_key(login.session));
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "unavailable");

  for (const Memcached& node : nodes) corrupt_record(node, get_index_key("ann"));
  BOOST_TEST(lookup_cookie(*store, log_in(*store, "ann").cookie) == "ann");
}

BOOST_AUTO_TEST_CASE(tombstone_has_size_of_replaced_record) {
  const auto store = open_store();
  const Login login = log_in(*store, {.user = "ann", .name = std::string(200, 'n')});
  const std::string size = nodes[0].send_command("mg " + get_session_key(login.session) + " s");
  BOOST_TEST(store->revoke_session(login.session).session_count == 1);
  BOOST_TEST(nodes[0].send_command("mg " + get_session_key(login.session) + " s") == size);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
