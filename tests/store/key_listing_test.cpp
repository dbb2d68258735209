// Since 1.6.43, memcached starts a key listing with the line "OK". A proxy adds that line to the
// listings of an older node.

#include <atomic>
#include <boost/test/unit_test.hpp>
#include <deque>

#include "lib/crypto/keyring.h"
#include "lib/replication/repair/reports.h"
#include "module/cli/key_rotation/reseal.h"
#include "tests/store/installation.h"
#include "tests/support/tcp_proxy.h"

namespace sessiongate::test {
namespace {

struct AcknowledgingCluster : StoreFixture {
  AcknowledgingCluster() {
    options.servers.clear();
    for (const Memcached& node : nodes) {
      const std::string& address =
          options.servers.emplace_back(make_loopback_address(allocate_port()));
      proxies.emplace_back(address, node.get_address(), TcpProxy::Inspector(),
                           [this](std::string_view request) { return get_preamble(request); });
    }
  }

  std::string get_preamble(std::string_view request) {
    if (!request.starts_with("lru_crawler metadump")) return "";
    return is_locked_once.exchange(false) ? "OK\r\nERROR locked try again later\r\n" : "OK\r\n";
  }

  std::atomic<bool> is_locked_once = false;
  std::deque<TcpProxy> proxies;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(key_listing, AcknowledgingCluster)

BOOST_AUTO_TEST_CASE(repair_restores_a_flushed_node) {
  const auto store = open_store();
  const Login login = log_in(*store, "ann");
  nodes[0].flush();
  is_locked_once = true;
  const RepairReport report = store->repair_replicas({});
  BOOST_TEST(report.errors == std::vector<std::string>());
  BOOST_TEST(report.restored_count == 1U);
  BOOST_TEST(has_key(nodes[0], get_session_key(login.session)));
}

BOOST_AUTO_TEST_CASE(revoking_all_sessions_is_confirmed) {
  const auto store = open_store();
  const Login login = log_in(*store, "ann");
  const RevocationResult revocation = store->revoke_all_sessions();
  BOOST_TEST(!revocation.unconfirmed);
  BOOST_TEST(revocation.session_count == 1U);
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "no session");
}

BOOST_AUTO_TEST_CASE(resealing_finds_the_records_of_an_old_key) {
  log_in(*open_store(), "ann");
  const Keyring rotated = Keyring::load(options.key_file).add_key().activate_newest_key();
  is_locked_once = true;
  BOOST_TEST(reseal_records(options, rotated) > 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
