#include <atomic>
#include <boost/test/unit_test.hpp>
#include <future>

#include "tests/support/cluster.h"
#include "tests/support/fastcgi.h"
#include "tests/support/gate.h"

namespace sessiongate::test {
namespace {

// The gate sends SG-Reuse to Apache only for a session in its near cache.
bool is_cached_at(const Gate& gate, const std::string& cookie) {
  Fields parameters = fastcgi::make_authz_parameters("wiki", cookie);
  std::ranges::replace(parameters, Fields::value_type("SG_CHECK", "nginx"),
                       Fields::value_type("SG_CHECK", "module"));
  Connection connection(gate.get_unix_address());
  connection.send(fastcgi::encode_request(parameters, "", fastcgi::Role::kAuthorizer));
  return !fastcgi::read_response(connection).get_header("SG-Reuse").empty();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(instant_logout)

BOOST_AUTO_TEST_CASE(second_gate_with_warm_cache_denies_immediately_after_logout) {
  constexpr std::size_t kSessionCount = 1000;
  constexpr int kConcurrency = 40;
  const Cluster nodes(3);
  Gate first({.servers = nodes.get_addresses()});
  // One user per session, because a logout invalidates all cached sessions of its user.
  const Lines cookies = first.create_sessions(first.add_numbered_users(kSessionCount));
  first.start();
  const auto second = first.start_peer();

  std::atomic<std::size_t> next_index = 0;
  std::atomic<std::size_t> denied_count = 0;
  const auto log_out_sessions = [&] {
    for (std::size_t index = next_index++; index < kSessionCount; index = next_index++) {
      const std::string& cookie = cookies.at(index);
      const bool logged_out =
          wait_until([&] { return is_cached_at(*second, cookie); }) &&
          wait_until([&] { return first.post("/_gate/logout", {}, cookie).status == 303; });
      if (!logged_out) return;
      if (second->authorize("wiki", cookie).status == 401) ++denied_count;
    }
  };
  std::vector<std::future<void>> clients;
  for (int client = 0; client < kConcurrency; ++client)
    clients.push_back(std::async(std::launch::async, log_out_sessions));
  for (auto& client : clients) client.get();
  BOOST_TEST(denied_count == kSessionCount);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
