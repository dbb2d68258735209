#include "module/cli/key_rotation/reseal.h"

#include <boost/test/unit_test.hpp>

#include "tests/store/installation.h"

namespace sessiongate::test {
namespace {

// -1 for a record that never expires.
long get_ttl_days(const Memcached& node, const std::string& key) {
  const long seconds = std::stol(node.send_command("mg " + key + " t").substr(4));
  return seconds < 0 ? seconds : seconds / (24L * 60 * 60);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(resealing)

BOOST_AUTO_TEST_CASE(ttl_over_thirty_days_is_preserved) {
  StoreFixture fixture(1);
  log_in(*fixture.open_store(), {"ann"}, {.remembered = true});
  log_in(*fixture.open_store(), "bob");
  const Memcached& node = fixture.nodes[0];
  const std::string long_ttl_key = fixture.get_index_key("ann");
  const std::string no_expiry_key = fixture.get_index_key("bob");
  BOOST_TEST_REQUIRE(node.send_command("touch " + no_expiry_key + " 0") == "TOUCHED\r\n");

  const Keyring keys = Keyring::load(fixture.options.key_file).add_key().activate_newest_key();
  BOOST_TEST(reseal_records(fixture.options, keys) == 4U);
  BOOST_TEST(get_ttl_days(node, long_ttl_key) >= 30);
  BOOST_TEST(get_ttl_days(node, long_ttl_key) <= 32);
  BOOST_TEST(get_ttl_days(node, no_expiry_key) == -1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
