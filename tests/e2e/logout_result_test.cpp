#include <algorithm>

#include "tests/e2e/domains.h"
#include "tests/support/account.h"
#include "tests/support/chromium.h"
#include "tests/support/scenario.h"

// A logout or a revocation takes effect, or the response says that it did not.
namespace sessiongate::test {
namespace {

constexpr const char* kNotLoggedOut = "You are not logged out yet";

void revoke_sessions(Site& site) {
  site.gate.run_command_checked({"session", "revoke", "--user", "ann"});
}

void restart_gate(Site& site, const GateConfig& config) {
  site.gate.stop();
  site.gate.configure(config);
  site.gate.start();
}

bool has_session(Browser& browser, const std::string& url) {
  return browser.send({.url = url}).status == 200;
}

BOOST_AUTO_TEST_SUITE(logout_result)

ON_EVERY_FRONTEND(chromium_reports_incomplete_and_unconfirmed_logout) {
  MultiDomainSite site(frontend, {.node_count = 2});
  Chromium chromium;
  const auto log_in = [&](const std::string& url) {
    chromium.open(url);
    chromium.log_in("ann", kPassword);
  };

  // The second domain has no cookie at first, and then that of a revoked session.
  for (const bool has_old_cookie : {false, true}) {
    BOOST_TEST_INFO_SCOPE("has_old_cookie: " << has_old_cookie);
    if (has_old_cookie) {
      log_in(site.get_other_domain_url("/wiki/"));
      revoke_sessions(site);
    }
    log_in(site.get_portal_url("/wiki/"));
    chromium.open(site.get_other_domain_url("/_gate/logout"));
    BOOST_TEST_REQUIRE(chromium.get_text().contains(kNotLoggedOut));
    chromium.take_screenshot("logout-incomplete");
    chromium.click_and_wait("button");
    BOOST_TEST(chromium.get_text("h1") == "You are logged out");
    chromium.open(site.get_other_domain_url("/wiki/"));
    BOOST_TEST(chromium.get_text("h1") == "Log in");
  }

  log_in(site.get_portal_url("/_gate/account"));
  revoke_sessions(site);
  chromium.click_and_wait("button[name=everywhere]");
  BOOST_TEST(chromium.get_text("h1") == "Nothing was changed");
  chromium.take_screenshot("account-unchanged");

  log_in(site.get_portal_url("/_gate/account"));
  chromium.open(site.get_portal_url("/_gate/logout"));
  site.nodes[1].kill();
  chromium.click_and_wait("button");
  BOOST_TEST(chromium.get_text("h1") == "Logout unconfirmed");
  chromium.take_screenshot("logout-unconfirmed");
  chromium.send_command("POST", "/refresh", "{}");
  BOOST_TEST(chromium.get_text("h1") == "Logout unconfirmed");
  site.nodes[1].restart();
  BOOST_TEST(wait_until([&] {
    chromium.click_and_wait("a.button");
    return chromium.get_text("h1") == "You are logged out";
  }));
}

ON_EVERY_FRONTEND(logout_on_second_domain_without_session_continues_at_portal) {
  const MultiDomainSite site(frontend,
                             {.gate = {.tables = "[app.site]\nallow = '*'\nlogout = '/site/bye'"},
                              .web = {.locations = {{"/site/", "site"}}}});
  Browser browser;
  browser.log_in(site.get_portal_url("/wiki/"), "ann", kPassword);

  const Response json = browser.send({.method = "POST",
                                      .url = site.get_other_domain_url("/_gate/logout"),
                                      .headers = {kAcceptJson}});
  BOOST_TEST(json.status == 409);
  BOOST_TEST(json.body_contains("logout_incomplete"));
  BOOST_TEST(browser.send({.url = site.get_portal_url("/_gate/logout"), .headers = {kAcceptJson}})
                 .status == 409);
  BOOST_TEST(browser.post(site.get_other_domain_url("/site/bye"), {}).body_contains(kNotLoggedOut));
  BOOST_TEST(browser.post(site.get_other_domain_url("/_gate/account"), {{"everywhere", "1"}})
                 .body_contains("Nothing was changed"));

  const Response form =
      browser.post(site.get_other_domain_url("/_gate/logout"), {{"next", "/bye?a=b"}});
  BOOST_TEST_REQUIRE(form.body_contains(kNotLoggedOut));
  BOOST_TEST(has_session(browser, site.get_portal_url("/wiki/")));  // A GET revokes no session.
  BOOST_TEST(browser.submit(form).url == site.get_other_domain_url("/bye?a=b"));
  BOOST_TEST(!has_session(browser, site.get_portal_url("/wiki/")));
  BOOST_TEST(browser.open(site.get_other_domain_url("/_gate/logout?next=http://third.test/")).url ==
             site.get_other_domain_url("/"));
}

ON_EVERY_FRONTEND(logout_at_portal_revokes_session_of_second_domain) {
  const MultiDomainSite site(frontend);
  Browser browser;
  browser.log_in(site.get_other_domain_url("/wiki/"), "ann", kPassword);
  browser.post(site.get_other_domain_url("/_gate/login"),
               {{"username", "bob"}, {"password", kPassword}});

  const Response form = browser.post(site.get_sibling_url("/_gate/logout"), {{"next", "/bye"}});
  BOOST_TEST_REQUIRE(form.body_contains(kNotLoggedOut));
  BOOST_TEST(browser.submit(form).url == site.get_sibling_url("/bye"));
  BOOST_TEST(!has_session(browser, site.get_other_domain_url("/wiki/")));
}

ON_EVERY_FRONTEND(a_logout_is_complete_at_home_before_it_redirects_to_a_site_that_may_be_down) {
  const MultiDomainSite site(frontend);
  Browser browser;
  browser.log_in(site.get_other_domain_url("/wiki/"), "ann", kPassword);

  // The redirect is not followed, as if the connection had failed.
  const Response redirect =
      browser.send({.method = "POST", .url = site.get_portal_url("/_gate/logout")});
  BOOST_TEST(
      redirect.get_header("Location").starts_with(site.get_other_domain_url("/_gate/logout")));
  BOOST_TEST(redirect.get_header("Clear-Site-Data") == R"("cache")");
  BOOST_TEST(!has_session(browser, site.get_other_domain_url("/wiki/")));
  BOOST_TEST(extract_heading(browser.open(site.get_portal_url("/_gate/logout"))) ==
             "You are logged out");
}

BOOST_AUTO_TEST_CASE(a_logout_visits_seven_sites_within_the_redirect_limit_of_browsers) {
  Site site(Frontend::kNginx);
  Lines origins;
  GateConfig config = site.gate.get_config();
  config.tables = "[login]\nhome = '" + site.get_url("") + "'\nsites = [";
  for (int index = 0; index < 7; ++index) {
    origins.push_back(site.web.get_url("", "site" + std::to_string(index) + ".test"));
    config.tables += "'" + origins.back() + "',";
  }
  config.tables += ']';
  site.gate.reload(config);
  Browser browser;
  browser.log_in(site.get_url("/wiki/"), "ann", kPassword);
  for (const std::string& origin : origins) {
    BOOST_TEST(browser.open(origin + "/wiki/").url == origin + "/wiki/");
  }

  const Response page = browser.post(origins[0] + "/_gate/logout", {{"next", "/wiki/"}});
  BOOST_TEST(extract_heading(page) == "Log in");
  BOOST_TEST(browser.get_session_cookie() == "");
}

// The browser keeps the list of sites under its old Domain, where no Set-Cookie can change it.
BOOST_AUTO_TEST_CASE(a_logout_terminates_after_a_change_of_the_cookie_domain) {
  MultiDomainSite site(Frontend::kNginx);
  const GateConfig domain_config = site.gate.get_config();
  GateConfig host_config = domain_config;
  host_config.cookie = GateConfig().cookie;
  restart_gate(site, host_config);
  Browser browser;
  browser.log_in(site.get_other_domain_url("/wiki/"), "ann", kPassword);

  restart_gate(site, domain_config);
  BOOST_TEST(extract_heading(browser.post(site.get_portal_url("/_gate/logout"), {})) ==
             "You are logged out");
}

ON_EVERY_FRONTEND(a_logout_without_tls_does_not_claim_to_end_the_session_of_a_secure_cookie) {
  Site site(frontend, {.gate = {.cookie = "secure = true"}});
  // A browser withholds the cookie from these requests.
  for (const Response& page : {Browser().open(site.get_url("/_gate/logout")),
                               Browser().post(site.get_url("/_gate/logout"), {})}) {
    BOOST_TEST(extract_heading(page) == kNotLoggedOut);
    BOOST_TEST(page.body_contains("https://example.test/_gate/logout"));
  }
  BOOST_TEST(site.post("/_gate/logout", {}, "", {kAcceptJson}).status == 409);

  for (const char* tls_header : {"X-Forwarded-Proto: https", "Sec-Fetch-Site: none"}) {
    BOOST_TEST(extract_heading(site.get("/_gate/logout", "", {tls_header})) ==
               "You are logged out");
  }
  const std::string cookie = site.gate.create_session("ann");
  BOOST_TEST(site.post("/_gate/logout", {}, cookie, {kAcceptJson}).status == 200);
  BOOST_TEST(site.get("/wiki/", cookie).status == 401);
}

ON_EVERY_FRONTEND(a_logout_during_an_outage_can_be_retried_with_a_cookie_that_grants_no_access) {
  Site site(frontend, {.gate = {.tables = "[app.site]\nallow = '*'\nlogout = '/site/bye'"},
                       .web = {.locations = {{"/site/", "site"}}}});
  const GateConfig working_config = site.gate.get_config();
  GateConfig outage_config = working_config;
  outage_config.servers = {make_loopback_address(allocate_port())};
  for (const char* path : {"/_gate/logout", "/site/bye"}) {
    BOOST_TEST_INFO_SCOPE(path);
    Browser browser;
    browser.log_in(site.get_url("/wiki/"), "ann", kPassword);
    const std::string copied_cookie = browser.get_session_cookie();
    restart_gate(site, outage_config);
    BOOST_TEST(extract_heading(browser.post(site.get_url(path), {})) == "Logout unconfirmed");
    BOOST_TEST(extract_heading(browser.open(site.get_url("/_gate/logout"))) ==
               "Logout unconfirmed");

    restart_gate(site, working_config);
    BOOST_TEST(!has_session(browser, site.get_url("/wiki/")));
    BOOST_TEST(
        site.get("/wiki/", replace_all(browser.get_session_cookie(), "logout.", "")).status == 401);
    BOOST_TEST(site.get("/wiki/", copied_cookie).status == 200);
    BOOST_TEST(extract_heading(browser.open(site.get_url("/_gate/logout"))) ==
               "You are logged out");
    BOOST_TEST(site.get("/wiki/", copied_cookie).status == 401);
    BOOST_TEST(browser.get_session_cookie() == "");
  }
}

ON_EVERY_FRONTEND(stale_account_page_reports_no_change) {
  const Site site(frontend);
  Browser browser;
  const Response page = browser.log_in(site.get_url("/_gate/account"), "ann", kPassword);
  for (const char* action : {"end", "revoke"}) {
    BOOST_TEST(browser.submit(page, {{action, "unknown"}}).body_contains("Nothing was changed"),
               action);
  }
  for (const char* action : {"end", "revoke", "everywhere"}) {
    BOOST_TEST(Browser().submit(page, {{action, "1"}}).body_contains("Nothing was changed"),
               action);
  }
  browser.log_in(site.get_url("/_gate/login?again=1"), "bob", kPassword);
  BOOST_TEST(browser.submit(page, {{"everywhere", "1"}}).body_contains("Nothing was changed"));
  BOOST_TEST(has_session(browser, site.get_url("/wiki/")));
}

BOOST_AUTO_TEST_CASE(account_changes_are_audited_with_their_result) {
  Site site(Frontend::kNginx, {.node_count = 2});
  const auto is_audited = [&](const std::string& event, const std::string& suffix) {
    return wait_until([&] {
      return std::ranges::any_of(split_lines(site.gate.get_log()), [&](const std::string& line) {
        return line.contains(event + " address=") && line.ends_with(suffix);
      });
    });
  };
  const auto cookies = site.gate.create_sessions({"ann", "ann", "ann"});
  const auto ids =
      extract_all_between(site.get("/_gate/account", cookies[0]).body, R"("end" value=")", "\"");
  BOOST_TEST(site.post("/_gate/account", {{"end", ids.at(0)}}, cookies[0]).status == 303);
  BOOST_TEST_REQUIRE(is_audited("revocation", ids.at(0) + R"(" result="done")"));

  Browser browser;
  const Response form = browser.log_in(site.get_url("/_gate/account/new-token"), "bob", kPassword);
  browser.submit(form, {{"app", "wiki"}, {"days", "7"}});
  BOOST_TEST(is_audited("token_created", R"(result="done")"));
  const Response page = browser.open(site.get_url("/_gate/account"));

  site.nodes[1].kill();
  browser.submit(page, {{"revoke", extract_between(page.body, R"("revoke" value=")", "\"")}});
  BOOST_TEST(is_audited("token_revoked", R"(result="unconfirmed")"));
  BOOST_TEST(site.post("/_gate/account", {{"everywhere", "1"}}, cookies[0]).status == 503);
  BOOST_TEST(is_audited("revocation", R"(session="all" result="unconfirmed")"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
