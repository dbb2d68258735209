#include <boost/test/unit_test.hpp>

#include "lib/encoding/session_data.h"
#include "lib/encoding/session_record.h"
#include "lib/replication/cluster.h"
#include "lib/replication/repair/reports.h"
#include "module/registry/instance_registry.h"
#include "tests/store/first_release.h"
#include "tests/store/installation.h"

namespace sessiongate::test::first_release {
namespace {

using namespace std::chrono_literals;

// The time of the session's last use, at which all other records were written.
constexpr WallTime kLastUsed = kWriteTime + 10min;

struct FixedClock final : Clock {
  WallTime get_wall_time() override { return now; }
  Uptime get_uptime() override { return Clock::get_system_clock().get_uptime(); }
  void sleep(Duration duration) override { Clock::get_system_clock().sleep(duration); }

  WallTime now = kLastUsed + 1s;
};

// One node that contains the records written by release 0.1.
struct FirstReleaseRecordsFixture {
  FirstReleaseRecordsFixture() {
    fixture.temp_directory.write("sessiongate.key", read_fixture("sessiongate.key"), 0600);
    for (const auto& [key, value] : records) put_record(key, from_base64(value).value());
    Environment environment = Environment::make_production(fixture.options);
    environment.clock = &clock;
    store = std::make_unique<SessionStore>(fixture.options, SessionStore::MaintenanceMode::kInline,
                                           std::move(environment));
  }

  void put_record(const std::string& key, const std::string& value) {
    const std::string request = "set " + key + " 0 0 " + std::to_string(value.size()) + "\r\n";
    BOOST_TEST_REQUIRE(fixture.nodes[0].send_command(request + value) == "STORED\r\n");
  }

  // Returns the plaintext of the fixture record `key`.
  [[nodiscard]] std::string unseal_record(const std::string& key) const {
    return keys.unseal(key, from_base64(records.at(key)).value()).value();
  }

  [[nodiscard]] sessiongate::Cluster make_cluster(std::vector<std::string> servers) {
    fixture.options.servers = std::move(servers);
    return {fixture.options, keys, clock, Environment::make_production(fixture.options).nodes};
  }

  [[nodiscard]] Session get_session() const {
    return std::get<Session>(
        store->resolve_session({get_issued_value("cookie"), Activity::kPassive}).lookup);
  }

  StoreFixture fixture{1};
  Keyring keys = Keyring::parse(read_fixture("sessiongate.key"), "sessiongate.key");
  KeyNames names{"sg", keys};
  std::map<std::string, std::string> records = read_fixture_values("records.txt");
  FixedClock clock;
  std::unique_ptr<SessionStore> store;
};

BOOST_FIXTURE_TEST_SUITE(first_release_records, FirstReleaseRecordsFixture)

BOOST_AUTO_TEST_CASE(cookie_resolves_to_complete_session) {
  const Session found = get_session();
  BOOST_TEST(found.id() == get_issued_value("session"));
  BOOST_CHECK(found.identity() == make_zoe_identity());
  BOOST_TEST(found.address() == "192.0.2.7");
  BOOST_TEST(found.browser() == "Firefox");
  BOOST_TEST((found.second_factor() && found.remembered()));
  BOOST_CHECK(found.created() == kWriteTime);
  BOOST_CHECK(found.last_seen() == kLastUsed);
  BOOST_CHECK(std::chrono::floor<std::chrono::minutes>(found.expires() - kLastUsed) == 7 * 24h);
  BOOST_CHECK(found.state().times.absolute_expiry == kWriteTime + (30 * 24h));

  clock.now += 8 * 24h;
  BOOST_TEST(lookup_cookie(*store, get_issued_value("cookie")) == "no session");
}

BOOST_AUTO_TEST_CASE(user_index_supports_listing_and_revocation) {
  BOOST_TEST(list_session_ids(*store, "zoë") == Lines{get_issued_value("session")});
  BOOST_TEST(store->revoke_all_for_user("zoë").session_count == 1U);
  BOOST_TEST(lookup_cookie(*store, get_issued_value("cookie")) == "no session");
}

BOOST_AUTO_TEST_CASE(revoked_session_stays_revoked) {
  BOOST_TEST(lookup_cookie(*store, get_issued_value("ended-cookie")) == "no session");
  const SessionId id = parse_session_id(get_issued_value("ended-session")).value();
  const SessionRecord record =
      SessionRecord::decode(unseal_record(names.make_key(RecordKind::kSession, id))).value();
  BOOST_TEST(record.tombstone);
  BOOST_CHECK(record.times.idle_expiry > kWriteTime + 20min &&
              record.times.idle_expiry < kWriteTime + 25min);
}

BOOST_AUTO_TEST_CASE(session_data_keeps_values_and_deletions) {
  using Values = std::map<std::string, std::string>;
  BOOST_CHECK((std::get<Values>(store->read_data(get_session())) == Values{{"cart", "tea"}}));
  const SessionData data =
      SessionData::decode(
          unseal_record(names.make_key(RecordKind::kSessionData, get_session().state().id)))
          .value();
  BOOST_CHECK(data.entries.at("cart").written_at == kLastUsed);
  BOOST_TEST(!data.entries.at("draft").value);
}

BOOST_AUTO_TEST_CASE(invalidation_log_accepts_new_entries) {
  BOOST_TEST(!store->invalidate_user("cy").unconfirmed);
  const std::string key = names.make_key(RecordKind::kInvalidationLog, kAllUsers);
  const std::string item = fixture.nodes[0].send_command("get " + key, "\r\nEND\r\n");
  const std::size_t start = item.find('\n') + 1;
  const std::string now = keys.unseal(key, item.substr(start, item.size() - start - 7)).value();

  std::string expected = unseal_record(key).append(as_byte_view(compute_user_hash(keys, "cy")));
  ++expected.at(sizeof(Nonce));  // The sequence number.
  BOOST_TEST(to_base64(now) == to_base64(expected));
}

BOOST_AUTO_TEST_CASE(counter_and_claim_persist_until_expiry) {
  const auto read_counter = [&] {
    const std::vector<CounterChange> read{{"guesses", 0, 15min}};
    return std::get<std::vector<CounterResult>>(store->update_counters(read)).at(0).count;
  };
  clock.now = kLastUsed + 15min - 1s;
  BOOST_TEST(read_counter() == 3U);
  BOOST_TEST(!std::get<bool>(store->claim_once("ticket", 15min)));
  clock.now += 1s;
  BOOST_TEST(read_counter() == 0U);
  BOOST_TEST(std::get<bool>(store->claim_once("ticket", 15min)));
}

BOOST_AUTO_TEST_CASE(repair_marker_is_accepted) {
  // The key depends on the list of nodes.
  const std::string key = make_cluster({fixture.nodes[0].get_address()}).get_marker_key();
  put_record(
      key,
      keys.seal(key, unseal_record(make_cluster({get_issued_value("node")}).get_marker_key())));
  const NodeStatus node = store->fetch_cluster_status().nodes.at(0);
  BOOST_CHECK(node.last_repair == kLastUsed);
  BOOST_TEST((node.fully_replicated && !node.repairing));
}

BOOST_AUTO_TEST_CASE(instance_registry_entry_is_readable) {
  const InstanceInfo instance = InstanceRegistry::read(fixture.options, keys).gates.at(0);
  BOOST_TEST(instance.name.starts_with("gate1 (pid "));
  BOOST_TEST(instance.nodes == get_issued_value("node"));
  const InstanceInfo current = InstanceInfo::describe_this_process(fixture.options, keys);
  BOOST_TEST(instance.keys == current.keys);
  BOOST_TEST(instance.key_namespace == current.key_namespace);
  BOOST_TEST(instance.cookie == current.cookie);
}

BOOST_AUTO_TEST_CASE(replica_placement_is_unchanged) {
  const sessiongate::Cluster five_nodes =
      make_cluster({"unix:/a", "unix:/b", "unix:/c", "unix:/d", "unix:/e"});
  std::string placements;
  for (const char* user : {"ann", "bob", "cy", "zoë"}) {
    for (const std::size_t node : five_nodes.compute_placement(compute_user_hash(keys, user)).nodes)
      placements += five_nodes.get_node(node).get_name().back();
    placements += ' ';
  }
  BOOST_TEST(placements == "dab ecb bce ecd ");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test::first_release
