#include <thread>

#include "lib/session/cache/lease.h"
#include "tests/support/browser.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

// A cached decision may be reused for up to kLeaseDuration.
void wait_for_lease_expiry() { std::this_thread::sleep_for(kLeaseDuration); }

void expect_unavailable(const Site& site, const std::string& cookie) {
  for (const char* path : {"/wiki/", "/cgi/", "/files/"}) {
    BOOST_TEST_INFO_SCOPE(path);
    const Response response = site.get(path, cookie, {kAcceptHtml});
    BOOST_TEST(response.status == 503);
    BOOST_TEST(response.get_header("Set-Cookie") == "");
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(outage)

ON_EVERY_FRONTEND(gate_outage_returns_503_and_keeps_sessions) {
  Site site(frontend);
  const std::string cookie = site.log_in("ann");
  for (const int signal : {SIGTERM, SIGKILL}) {
    BOOST_TEST_INFO_SCOPE("signal " << signal);
    BOOST_TEST(site.get("/wiki/", cookie).status == 200);
    site.gate.get_process().stop(signal);
    wait_for_lease_expiry();
    const int request_count = site.web.get_app().get_request_count();
    expect_unavailable(site, cookie);
    expect_unavailable(site, "");
    BOOST_TEST(site.get("/_gate/login").status == 503);
    BOOST_TEST(site.web.get_app().get_request_count() == request_count);

    site.gate.start();
    BOOST_TEST(site.get("/_gate/login").status == 200);
  }
  BOOST_TEST(site.get("/wiki/", cookie).parse_echo().get_header("Remote-User") == "ann");
}

ON_EVERY_FRONTEND(all_nodes_hung_returns_503_and_keeps_cookie) {
  Site site(frontend, {.gate = {.store_timeout = "2s"}, .node_count = 3});
  const std::string cookie = site.log_in("ann");
  site.nodes[0].pause();
  BOOST_TEST(site.get("/wiki/", cookie).status == 200);
  BOOST_TEST(site.get("/wiki/", site.log_in("bob")).status == 200);

  site.nodes[1].pause();
  site.nodes[2].pause();
  wait_for_lease_expiry();
  expect_unavailable(site, cookie);
  const Response login = site.post("/_gate/login", {{"username", "ann"}, {"password", kPassword}});
  BOOST_TEST(login.status == 503);
  BOOST_TEST(login.get_session_set_cookie() == "");

  for (Memcached& node : site.nodes) node.resume();
  int status = 0;
  BOOST_TEST(wait_until([&] { return (status = site.get("/wiki/", cookie).status) != 503; }));
  BOOST_TEST(status == 200);
}

ON_EVERY_FRONTEND(gate_starts_without_store_and_connects_later) {
  Site site(frontend);
  const std::string cookie = site.log_in("ann");
  site.nodes[0].kill();
  BOOST_TEST(site.gate.stop() == 0);
  site.gate.start();
  expect_unavailable(site, cookie);
  BOOST_TEST(site.get("/_gate/login", cookie, {kAcceptHtml}).status == 200);

  site.nodes[0].restart();
  BOOST_TEST_REQUIRE(wait_until([&] { return site.get("/wiki/", cookie).status == 401; }));
  BOOST_TEST(site.get("/wiki/", site.log_in("ann")).status == 200);
}

ON_EVERY_FRONTEND(app_error_responses_are_unmodified) {
  const auto failing_app = [](const Message& request) {
    Response response;
    response.status = std::stoi(request.get_header("X-Status"));
    response.body = "the app's own page";
    return response;
  };
  const Site site(frontend, {.web = {.app = failing_app}});
  const std::string cookie = site.log_in("ann");
  for (const int status : {401, 403, 500, 502}) {
    const Response response =
        site.get("/wiki/", cookie, {kAcceptHtml, "X-Status: " + std::to_string(status)});
    BOOST_TEST(response.status == status);
    BOOST_TEST(response.body == "the app's own page");
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
