// The test acts as a native handler that shares the store with a real gate.

#include <atomic>
#include <boost/test/unit_test.hpp>
#include <future>

#include "sessiongate/guard.h"
#include "tests/support/site.h"

namespace sessiongate::test {

BOOST_AUTO_TEST_SUITE(library_and_gate)

BOOST_AUTO_TEST_CASE(warm_library_cache_denies_immediately_after_gate_logout) {
  constexpr int kSessionCount = 1000;
  constexpr int kConcurrency = 50;
  Site site(Frontend::kNginx, {.gate = {.store_timeout = "20s"}, .node_count = 3});
  const Store store = Store::open(site.gate.get_config_path());
  const Guard guard = Guard::for_app(store, "wiki");

  std::atomic<int> next_index = 0;
  std::atomic<int> denied_count = 0;
  const auto log_users_out = [&] {
    for (int index = next_index++; index < kSessionCount; index = next_index++) {
      const auto login = std::get<LoggedIn>(store.log_in({}, {"user" + std::to_string(index)}));
      const std::string cookie = login.set_cookie.substr(0, login.set_cookie.find(';'));
      const auto check_session = [&] { return guard.check({.method = "GET", .cookie = cookie}); };
      if (!std::holds_alternative<Session>(check_session()))
        throw std::runtime_error("never admitted");

      // Keeps using the session until the logout returns.
      auto logout =
          std::async(std::launch::async, [&] { return site.post("/_gate/logout", {}, cookie); });
      while (logout.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready) {
        std::ignore = check_session();
      }
      const auto decision = check_session();
      if (logout.get().status != 303) throw std::runtime_error("a logout failed");
      const auto* denial = std::get_if<Denial>(&decision);
      if (denial != nullptr && denial->response.status == 401) ++denied_count;
    }
  };
  std::vector<std::future<void>> threads(kConcurrency);
  for (auto& thread : threads) thread = std::async(std::launch::async, log_users_out);
  for (auto& thread : threads) thread.get();
  BOOST_TEST(denied_count == kSessionCount);
}

// The error message for an unknown setting lists the known ones.
BOOST_AUTO_TEST_CASE(library_and_gate_accept_same_settings) {
  const Cluster nodes(1);
  Gate gate({.servers = nodes.get_addresses()});
  const auto parse_known_settings = [](const std::string& error_message) {
    const std::string_view prefix = "use one of: ";
    const std::size_t start = error_message.find(prefix);
    BOOST_TEST_REQUIRE(start != std::string::npos, error_message);
    return split_lines(error_message.substr(start + prefix.size())).at(0);
  };
  for (const auto table :
       {&GateConfig::store, &GateConfig::session, &GateConfig::cookie, &GateConfig::tables}) {
    GateConfig config{.servers = nodes.get_addresses()};
    config.*table = "misspelt = 1";  // As `tables`, it goes into [app.staff].
    gate.configure(config);
    const ProcessResult checked = gate.run_command({"check"});
    std::string error_message;
    try {
      std::ignore = Guard::for_app(Store::open(gate.get_config_path()), "staff");
    } catch (const ConfigError& error) {
      error_message = error.what();
    }
    BOOST_TEST(parse_known_settings(error_message) ==
               parse_known_settings(checked.output + checked.errors));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
