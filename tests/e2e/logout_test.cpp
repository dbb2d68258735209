#include <atomic>

#include "tests/support/browser.h"
#include "tests/support/scenario.h"
#include "tests/support/tcp_proxy.h"

namespace sessiongate::test {

BOOST_AUTO_TEST_SUITE(logout)

ON_EVERY_FRONTEND(logout_invalidates_copied_cookie) {
  const Site site(frontend, {.node_count = 3});
  Browser browser;
  browser.log_in(site.get_url("/wiki/"), "ann", kPassword);
  const std::string copied_cookie = browser.get_session_cookie();
  const std::string other_cookie = site.log_in("ann");

  const Response confirmation_form = browser.open(site.get_url("/_gate/logout"));
  BOOST_TEST(site.get("/wiki/", copied_cookie).status == 200);  // Not confirmed yet.

  BOOST_TEST(browser.submit(confirmation_form).body_contains("You are logged out"));
  BOOST_TEST(browser.get_session_cookie() == "");
  for (const char* path : {"/wiki/", "/cgi/", "/files/", "/_gate/whoami"}) {
    BOOST_TEST(site.get(path, copied_cookie).status == 401, path << " still admits the copy");
  }
  BOOST_TEST(site.get("/wiki/", other_cookie).status == 200);
}

ON_EVERY_FRONTEND(logout_is_idempotent) {
  const Site site(frontend);
  const std::string cookie = site.log_in("ann");
  for (const std::string& sent : Lines{cookie, cookie, "", "sessiongate=junk"}) {
    BOOST_TEST(site.post("/_gate/logout", {}, sent).status == 303);
  }
}

ON_EVERY_FRONTEND(unconfirmed_logout_returns_503) {
  Site site(frontend);
  Browser browser;
  browser.log_in(site.get_url("/wiki/"), "ann", kPassword);
  site.nodes[0].kill();

  const Response result = browser.post(site.get_url("/_gate/logout"), {});
  BOOST_TEST(result.status == 503);
  BOOST_TEST(result.body_contains("unconfirmed"));
  BOOST_TEST(browser.send({.url = site.get_url("/wiki/")}).status == 401);
}

BOOST_AUTO_TEST_CASE(logout_persists_if_one_node_missed_it) {
  Site site(Frontend::kNginx, {.node_count = 3});
  const std::string cookie = site.log_in("ann");
  site.nodes[0].pause();
  BOOST_TEST_REQUIRE(site.post("/_gate/logout", {}, cookie).status == 303);
  site.nodes[0].resume();
  site.nodes[1].restart();

  const auto sibling = site.gate.start_peer();
  BOOST_TEST(site.get("/wiki/", cookie).status == 401);
  BOOST_TEST(sibling->authorize("wiki", cookie).status == 401);
}

ON_EVERY_FRONTEND(delayed_refresh_does_not_restore_revoked_session) {
  const Memcached node;
  std::string refresh_command;
  std::atomic<bool> held = false;
  std::atomic<bool> released = false;
  const std::string proxy_address = make_loopback_address(allocate_port());
  const TcpProxy proxy(proxy_address, node.get_address(), [&](std::string_view bytes) {
    if (!contains(bytes, refresh_command)) return;
    held = true;
    static_cast<void>(wait_until([&] { return released.load(); }));
  });

  Gate slow({.servers = {node.get_address()}, .session = "idle_timeout = '40s'"});
  const std::string cookie = slow.create_session("ann");
  const std::string key = node.list_keys().at(0);
  refresh_command = "cas " + key.substr(0, key.rfind(':')) + ":s";
  const auto direct = slow.start_peer();
  slow.configure({.servers = {proxy_address}, .session = slow.get_config().session});
  slow.start();
  const WebServer web(frontend, {slow.get_socket_path(), slow.get_tcp_address()});
  const auto get_status = [&] {
    return send_http_request({.url = web.get_url("/wiki/"), .headers = {"Cookie: " + cookie}})
        .status;
  };

  BOOST_TEST_REQUIRE(wait_until([&] { return get_status() == 401 || held; }));
  BOOST_TEST_REQUIRE(held.load());
  BOOST_TEST_REQUIRE(direct->post("/_gate/logout", {}, cookie).status == 303);
  const std::uint64_t cas_failure_count = node.get_statistic("cas_badval");
  released = true;
  BOOST_TEST_REQUIRE(
      wait_until([&] { return node.get_statistic("cas_badval") > cas_failure_count; }));

  int result = 0;
  BOOST_TEST(wait_until([&] { return (result = get_status()) != 503; }));
  BOOST_TEST(result == 401);
  BOOST_TEST(direct->authorize("wiki", cookie).get_header("SG-Refusal").starts_with("401"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
