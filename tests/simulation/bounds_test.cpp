#include "tests/simulation/scenario_fixture.h"

// Limits that may be exceeded by a bounded amount.

namespace sessiongate::simulation {

BOOST_FIXTURE_TEST_SUITE(bounds, ScenarioFixture)

BOOST_AUTO_TEST_CASE(concurrent_writes_at_size_limit_succeed_at_most_once_per_replica) {
  run_after_login([&] {
    const std::string large(60'000, 'x');
    for (int round = 0; round < 20; ++round) {
      if (round == 10) servers[2].kill();
      log_in(start_handler());
      std::map<std::string, DataWriteResult> outcomes;
      for (char name = 'a'; name <= 'z'; ++name) {
        scheduler.spawn([&, name, &writer = start_handler()] {
          const DataWriteResult written =
              writer.get_store()->write_data(get_session(), {&name, 1}, large);
          outcomes.emplace(std::string(1, name), written);
        });
      }
      scheduler.sleep(seconds(2));

      const auto values = std::get<0>(start_handler().get_store()->read_data(get_session()));
      BOOST_TEST((!values.empty() && values.size() <= 3), values.size() << " values");
      for (const auto& [name, outcome] : outcomes) {
        BOOST_TEST(std::holds_alternative<std::monostate>(outcome) == values.contains(name));
        BOOST_TEST(std::holds_alternative<Refused>(outcome) != values.contains(name));
      }
      BOOST_TEST(start_handler()
                     .get_store()
                     ->write_data(get_session(), values.begin()->first, {})
                     .index() == 0);
    }
  });
}

BOOST_AUTO_TEST_CASE(hung_dns_server_blocks_handler_for_a_fiftieth_of_the_time) {
  options.cache_sessions = 0;
  run_after_login([&] {
    Process& process = start_handler();
    servers[0].kill();
    process.get_route(0).set_resolve_delay(seconds(10));
    int late_count = 0;
    const auto serve_requests = [&, end = get_time() + seconds(900)] {
      while (get_time() < end) {
        const Duration start = get_time();
        BOOST_TEST(check_session(process) == "admitted");
        late_count += get_time() - start > options.timeout ? 1 : 0;
        scheduler.sleep(seconds(2));
      }
    };
    scheduler.spawn(serve_requests);
    serve_requests();
    scheduler.sleep(seconds(20));
    BOOST_TEST(late_count == 2);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::simulation
