#include <algorithm>
#include <boost/test/unit_test.hpp>

#include "lib/base/text.h"
#include "lib/replication/repair/reports.h"
#include "tests/store/installation.h"

namespace sessiongate::test {
namespace {

using std::chrono::minutes;

// A few users with many sessions, and many with one.
std::vector<Login> create_sessions(SessionStore& store, int count) {
  std::vector<Login> logins;
  logins.reserve(count);
  for (int index = 0; index < count; ++index) {
    logins.push_back(log_in(store, {.user = std::to_string(index % 2 == 0 ? index % 20 : index)}));
  }
  return logins;
}

std::size_t count_valid_sessions(SessionStore& store, const std::vector<Login>& logins) {
  return std::ranges::count_if(logins, [&](const Login& login) {
    return lookup_cookie(store, login.cookie) == login.session.user();
  });
}

bool is_safe_to_restart(SessionStore& store) { return !store.fetch_cluster_status().restart_risk; }

}  // namespace

BOOST_FIXTURE_TEST_SUITE(repair, StoreFixture)

BOOST_AUTO_TEST_CASE(rolling_restart_keeps_idle_sessions_and_revocations) {
  const auto store = open_store();
  const std::vector<Login> logins = create_sessions(*store, 700);
  const Login revoked = log_in(*store, "ann");
  BOOST_TEST(store->revoke_session(revoked.session).session_count == 1);
  const std::string cart(60'000, 'c');
  BOOST_TEST(store->write_data(logins[5].session, "cart", cart).index() == 0);

  for (Memcached& node : nodes) {
    node.restart();
    BOOST_TEST(!is_safe_to_restart(*store));
    const RepairReport report = store->repair_replicas({});
    BOOST_TEST((report.is_complete() && is_safe_to_restart(*store)));
    BOOST_TEST(report.session_count == logins.size());
    BOOST_TEST(report.restored_count == logins.size());
  }
  BOOST_TEST(count_valid_sessions(*store, logins) == logins.size());
  BOOST_TEST(lookup_cookie(*store, revoked.cookie) == "no session");
  BOOST_TEST((std::get<0>(store->read_data(logins[5].session)).at("cart") == cart));
}

BOOST_AUTO_TEST_CASE(resizing_by_one_node_at_a_time_keeps_all_sessions) {
  StoreFixture fixture(5);
  const std::vector<std::string> all_servers = fixture.options.servers;
  fixture.options.servers = {all_servers[0]};
  const std::vector<Login> logins = create_sessions(*fixture.open_store(), 100);
  const auto repair = [&] {
    BOOST_TEST(fixture.open_store()->repair_replicas({}).session_count == logins.size());
  };
  for (std::size_t node = 1; node < all_servers.size(); ++node) {
    fixture.options.servers.push_back(all_servers[node]);
    repair();
  }
  for (std::size_t node = 0; node < all_servers.size() - 1; ++node) {
    fixture.options.servers.erase(fixture.options.servers.begin());
    fixture.nodes[node].kill();
    repair();
  }
  BOOST_TEST(count_valid_sessions(*fixture.open_store(), logins) == logins.size());
}

BOOST_AUTO_TEST_CASE(one_gate_repairs_when_a_marker_is_missing_or_due) {
  const auto first = open_store();
  const auto second = open_store();
  BOOST_TEST((first->repair_if_due({}) && second->repair_if_due({})));
  BOOST_TEST((!first->repair_if_due({}) && !second->repair_if_due({})));

  nodes[2].flush();
  bool ran_concurrently = false;
  const auto try_concurrent_repair = [&](const RepairProgress&) {
    ran_concurrently = ran_concurrently || second->repair_if_due({});
  };
  BOOST_TEST(first->repair_if_due({.on_progress = try_concurrent_repair}).has_value());
  BOOST_TEST(!ran_concurrently);

  clock.sleep(minutes(15));
  BOOST_TEST((second->repair_if_due({}) && !first->repair_if_due({})));
}

BOOST_AUTO_TEST_CASE(node_flushed_during_repair_triggers_another_repair) {
  const auto store = open_store();
  const Login login = log_in(*store, "ann");
  const auto flush_at_the_end = [&](const RepairProgress& progress) {
    if (progress.stage == RepairProgress::Stage::kReplicating && progress.done_count == 1)
      nodes[0].flush();
  };
  BOOST_TEST(store->repair_if_due({.on_progress = flush_at_the_end}).has_value());
  BOOST_TEST(!is_safe_to_restart(*store));
  BOOST_TEST(store->repair_if_due({}).has_value());
  BOOST_TEST((is_safe_to_restart(*store) && has_key(nodes[0], get_session_key(login.session))));
}

BOOST_AUTO_TEST_CASE(node_listed_by_name_and_address_is_reported_as_duplicate) {
  const std::string& address = nodes[0].get_address();
  options.servers.back() = "localhost" + address.substr(address.find(':'));
  const auto store = open_store();
  const std::string expected_error =
      address + " and " + options.servers.back() + " are the same memcached; list it once";
  BOOST_TEST(store->repair_replicas({}).errors == std::vector{expected_error});
  BOOST_TEST(store->fetch_cluster_status().restart_risk.value_or("") == expected_error);
}

BOOST_AUTO_TEST_CASE(cancelled_repair_is_rerun_by_another_process) {
  const auto other = open_store();
  BOOST_TEST(other->repair_if_due({}).has_value());
  std::stop_source stop;
  const RepairHooks hooks{[&](const RepairProgress&) { stop.request_stop(); }, stop.get_token()};
  BOOST_TEST(!open_store()->repair_replicas(hooks).is_complete());
  BOOST_TEST(other->repair_if_due({}).has_value());
}

BOOST_AUTO_TEST_CASE(repair_writes_tombstone_over_minority_replica) {
  const auto store = open_store();
  const Login login = log_in(*store, "ann");
  nodes[0].flush();
  nodes[1].flush();
  clock.sleep(minutes(1));  // A younger replica could belong to a login in progress.
  BOOST_TEST(store->repair_replicas({}).session_count == 0);
  options.servers = {nodes[2].get_address()};
  BOOST_TEST(lookup_cookie(*open_store(), login.cookie) == "no session");
}

BOOST_AUTO_TEST_CASE(repair_deletes_records_of_expired_session) {
  const auto store = open_store();
  const Login login = log_in(*store, "ann");
  BOOST_TEST(store->write_data(login.session, "cart", "tea").index() == 0);
  const std::uint64_t bytes = nodes[0].get_statistic("bytes");
  clock.sleep(minutes(22));
  BOOST_TEST(store->repair_replicas({}).is_complete());
  BOOST_TEST(nodes[0].get_statistic("delete_hits") == 1);
  BOOST_TEST(nodes[0].get_statistic("bytes") < bytes);
}

BOOST_AUTO_TEST_CASE(repair_reseals_records_so_that_old_key_can_be_removed) {
  const std::string start =
      "sessiongate-keys 1\nlasting " + to_base64(generate_random_bytes(32)) + "\n";
  const std::string old_key = "key 1 " + to_base64(generate_random_bytes(32)) + "\n";
  const std::string new_key = "key 2 " + to_base64(generate_random_bytes(32)) + "\n";
  const auto open_with_keys = [&](const std::string& keys) {
    temp_directory.write("sessiongate.key", start + keys, 0600);
    return open_store();
  };
  const auto old_key_store = open_with_keys(old_key + "seal-with 1");
  const Login login = log_in(*old_key_store, "ann");
  BOOST_TEST(old_key_store->write_data(login.session, "cart", "tea").index() == 0);
  BOOST_TEST(open_with_keys(old_key + new_key + "seal-with 2")->repair_replicas({}).is_complete());
  BOOST_TEST(lookup_cookie(*old_key_store, login.cookie) == "unavailable");
  BOOST_TEST(
      std::holds_alternative<Unavailable>(old_key_store->create_session({.user = "ann"}, {})));

  const auto store = open_with_keys(new_key + "seal-with 2");
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "ann");
  BOOST_TEST(std::get<0>(store->read_data(login.session)).at("cart") == "tea");
  BOOST_TEST(store->revoke_all_for_user("ann").session_count == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
