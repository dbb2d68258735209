// mod_sessiongate's persistent connections and cached decisions must not be used once they are
// stale.

#include <future>

#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

std::string get_remote_user(const Site& site, const std::string& cookie) {
  return site.get("/wiki/", cookie).parse_echo().get_header("Remote-User");
}

std::size_t count_startups(const std::string& log) {
  return std::ranges::count_if(split_lines(log), [](const std::string& line) {
    return contains(line, "resuming normal operations");
  });
}

void expect_user_isolation_across_graceful_restart(const std::string& mpm) {
  Site site(Frontend::kApacheModule, {.web = {.apache_mpm = mpm}});
  const auto start_client = [&site](const std::string& user) {
    return std::async(std::launch::async, [&site, user, cookie = site.log_in(user)] {
      int mismatch_count = 0;
      for (int i = 0; i < 50; ++i) mismatch_count += get_remote_user(site, cookie) == user ? 0 : 1;
      return mismatch_count;
    });
  };
  for (std::size_t startup_count = 2; startup_count <= 3; ++startup_count) {
    std::array clients = {start_client("ann"), start_client("bob"), start_client("cy")};
    for (auto& client : clients) BOOST_TEST(client.get() == 0);
    site.web.get_process().signal(SIGUSR1);
    BOOST_TEST_REQUIRE(
        wait_until([&] { return count_startups(site.web.get_log()) == startup_count; }));
  }
  BOOST_TEST(!contains(site.web.get_log(), "exit signal"));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(apache_lifecycle)

BOOST_AUTO_TEST_CASE(event) { expect_user_isolation_across_graceful_restart("event"); }
BOOST_AUTO_TEST_CASE(worker) { expect_user_isolation_across_graceful_restart("worker"); }
BOOST_AUTO_TEST_CASE(prefork) { expect_user_isolation_across_graceful_restart("prefork"); }

BOOST_AUTO_TEST_CASE(gate_restart_fails_no_request) {
  Site site(Frontend::kApacheModule, {.web = {.global = {.apache = "SessionGateReuse Off"}}});
  const std::string ann = site.log_in("ann");
  for (int i = 0; i < 3; ++i) {
    BOOST_TEST(get_remote_user(site, ann) == "ann");
    site.gate.stop();
    site.gate.start();
  }
}

ON_APACHE(stopped_gate_returns_503_with_app_at_root) {
  Site site(frontend, {.web = {.locations = {{"/", "wiki"}},
                               .global = {.apache = "ErrorDocument 500 /wiki/"}}});
  site.gate.stop();
  for (const char* path : {"/", "/files/", "/_gate/login"}) {
    BOOST_TEST(site.get(path).status == 503, path);
  }
}

BOOST_AUTO_TEST_CASE(late_response_after_timeout_is_discarded) {
  Site site(Frontend::kApacheModule, {.web = {.global = {.apache = "SessionGateReuse Off"}}});
  const std::string ann = site.log_in("ann");
  const std::string bob = site.log_in("bob");
  BOOST_TEST(get_remote_user(site, ann) == "ann");

  site.gate.get_process().pause();
  BOOST_TEST(site.get("/wiki/", ann).status == 503);
  BOOST_TEST(contains(site.web.get_log(), "timed out"));
  site.gate.get_process().resume();
  BOOST_TEST(get_remote_user(site, bob) == "bob");
}

BOOST_AUTO_TEST_CASE(cached_decision_is_not_used_after_logout) {
  const Site site(Frontend::kApacheModule);
  for (int round = 0; round < 5; ++round) {
    const std::string ann = site.log_in("ann");
    // Keeps refreshing the cached decision while the logout is in progress.
    const std::jthread reader([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) (void)site.get("/files/", ann);
    });
    BOOST_TEST(site.get("/files/", ann).status == 200);
    BOOST_TEST(site.post("/_gate/logout", {}, ann).status < 400);
    BOOST_TEST(site.get("/files/", ann).status == 401);
  }
}

BOOST_AUTO_TEST_CASE(cached_decision_does_not_bypass_rules) {
  const Site site(Frontend::kApacheModule, {.gate = {.tables = R"([app.ruled]
logout = ["*?do=logout"]
rules = [{allow = ["*"], methods = ["GET"], networks = ["127.0.0.1"]}])"},
                                            .web = {.locations = {{"/ruled/", "ruled"}}}});
  const std::string bob = site.log_in("bob");
  const auto get_status_with_warm_cache = [&](Request request) {
    for (int i = 0; i < 5; ++i) BOOST_TEST(site.get("/ruled/", bob).status == 200);
    request.headers.push_back("Cookie: " + bob);
    return send_http_request(request).status;
  };
  BOOST_TEST(get_status_with_warm_cache({.method = "DELETE", .url = site.get_url("/ruled/")}) ==
             403);
  BOOST_TEST(get_status_with_warm_cache({.url = site.get_url("/ruled/"), .source = "127.0.0.2"}) ==
             403);
  BOOST_TEST(get_status_with_warm_cache({.url = site.get_url("/staff/")}) == 403);
  BOOST_TEST(get_status_with_warm_cache({.url = site.get_url("/ruled/?do=logout")}) != 200);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
