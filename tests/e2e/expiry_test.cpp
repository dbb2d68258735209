#include <thread>

#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// One gate behind all three frontends, each with its own session, so that one wait covers all
// three.
class AllFrontends {
 public:
  explicit AllFrontends(const std::string& limits)
      : site(Frontend::kNginx, {.gate = {.session = limits}}) {
    const GateAddress gate{site.gate.get_socket_path(), site.gate.get_tcp_address()};
    const WebServer& module = apaches_.emplace_back(Frontend::kApacheModule, gate);
    const WebServer& stock = apaches_.emplace_back(Frontend::kApacheStock, gate);
    urls_ = {site.get_url(""), module.get_url(""), stock.get_url("")};
  }

  void log_in() { cookies_ = site.gate.create_sessions({"ann", "bob", "cy"}); }

  std::vector<Response> get(const std::string& path, const char* accept = kAcceptJson) {
    std::vector<Response> responses;
    for (std::size_t index = 0; index < urls_.size(); ++index) {
      responses.push_back(client_.send(
          {.url = urls_[index] + path, .headers = {accept, "Cookie: " + cookies_[index]}}));
    }
    return responses;
  }

  std::ptrdiff_t count_status(int status, const std::string& path,
                              const char* accept = kAcceptJson) {
    return std::ranges::count(get(path, accept), status, &Response::status);
  }

  Site site;

 private:
  std::deque<WebServer> apaches_;
  Lines urls_;
  Lines cookies_;
  HttpClient client_;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(expiry)

BOOST_AUTO_TEST_CASE(requests_refresh_session_and_idle_timeout_expires_it) {
  constexpr auto kIdleTimeout = 4s;
  constexpr auto kRefreshMargin = 1s;
  AllFrontends frontends("idle_timeout = \"4s\"");
  frontends.log_in();
  const auto first_idle_expiry = Clock::now() + kIdleTimeout + kRefreshMargin;
  Clock::time_point last_use;
  while (last_use < first_idle_expiry + 1s) {
    std::this_thread::sleep_for(250ms);
    last_use = Clock::now();
    BOOST_TEST_REQUIRE(frontends.count_status(200, "/wiki/") == 3);
  }
  const auto last_response_time = Clock::now();

  // /_gate/whoami does not refresh the session.
  BOOST_TEST_REQUIRE(wait_until([&] { return frontends.count_status(401, "/_gate/whoami") > 0; }));
  BOOST_TEST((Clock::now() - last_use >= kIdleTimeout));
  std::this_thread::sleep_until(last_response_time + kIdleTimeout + kRefreshMargin);
  BOOST_TEST(frontends.count_status(401, "/wiki/") == 3);
  BOOST_TEST(frontends.count_status(302, "/wiki/", kAcceptHtml) == 3);

  // Polling with an expired session gets a plain 401 each time and writes nothing to the store.
  const std::size_t key_count = frontends.site.nodes[0].list_keys().size();
  for (int poll = 0; poll < 200; ++poll) {
    for (const Response& response : frontends.get("/wiki/poll")) {
      BOOST_TEST_REQUIRE(response.status == 401);
      BOOST_TEST_REQUIRE(response.get_header("Set-Cookie") == "");
    }
  }
  BOOST_TEST(frontends.site.nodes[0].list_keys().size() <= key_count);
}

BOOST_AUTO_TEST_CASE(active_session_expires_at_max_lifetime) {
  constexpr auto kLifetime = 5s;
  AllFrontends frontends("idle_timeout = \"4s\"\nmax_lifetime = \"5s\"");
  const auto before_login = Clock::now();
  frontends.log_in();
  const auto absolute_expiry = Clock::now() + kLifetime;
  BOOST_TEST_REQUIRE(frontends.count_status(200, "/wiki/") == 3);
  while (Clock::now() < absolute_expiry) {
    const bool allowed = frontends.count_status(200, "/wiki/") == 3;
    BOOST_TEST_REQUIRE((allowed || Clock::now() >= before_login + kLifetime));
    std::this_thread::sleep_for(100ms);
  }
  BOOST_TEST(frontends.count_status(401, "/wiki/") == 3);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
