#include "tests/simulation/scenario_fixture.h"

// Session data under concurrent operations.

namespace sessiongate::simulation {

BOOST_FIXTURE_TEST_SUITE(data_races, ScenarioFixture)

BOOST_AUTO_TEST_CASE(data_write_succeeds_only_with_quorum) {
  run_after_login([&] {
    for (const std::size_t node : {0, 1}) servers[node].reject_writes_to(get_data_key());
    BOOST_TEST(!write_test_data(start_handler()));
    servers[1].reject_writes_to("");
    BOOST_TEST(write_test_data(start_handler()));
  });
}

BOOST_FIXTURE_TEST_CASE(read_concurrent_with_logout_returns_data_or_no_session, OneNode) {
  run_after_login([&] {
    Process& reader = start_handler();
    Process& other = start_handler();
    for (int round = 0; round < 3000; ++round) {
      log_in(other);
      BOOST_TEST_REQUIRE(write_test_data(other));
      scheduler.spawn([&] { static_cast<void>(other.get_store()->revoke_session(get_session())); });
      for (DataReadResult read;
           (read = reader.get_store()->read_data(get_session())).index() == 0;) {
        BOOST_TEST_REQUIRE(std::get<0>(read).size() == 1);
      }
      scheduler.sleep(milliseconds(100));
    }
  });
}

BOOST_AUTO_TEST_CASE(revocation_during_data_restore_does_not_fail_repair) {
  run_after_login([&] {
    BOOST_TEST(write_test_data(start_handler()));
    servers[0].evict(get_data_key());
    Process& repairer = start_handler();
    bool revoked = false;
    repairer.get_route(0).set_delays([&](const NodeRequest& request) {
      if (request.writes.empty() || request.writes[0].key != get_data_key()) return Delay{};
      // From here on the write has no effect, as if the delete ran immediately after it.
      servers[0].reject_writes_to(get_data_key());
      scheduler.spawn([&] { revoked = log_out(start_handler()); });
      return Delay{.reply = milliseconds(150)};
    });
    BOOST_TEST(repairer.get_store()->repair_replicas({}).is_complete());
    scheduler.sleep(seconds(1));
    BOOST_TEST(revoked);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::simulation
