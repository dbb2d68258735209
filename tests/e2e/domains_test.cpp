#include <nlohmann/json.hpp>

#include "lib/base/text.h"
#include "module/authn/browser_box.h"
#include "module/base/sealed_form.h"
#include "tests/e2e/domains.h"
#include "tests/support/account.h"
#include "tests/support/browser.h"
#include "tests/support/chromium.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

BOOST_AUTO_TEST_SUITE(domains)

ON_EVERY_FRONTEND(one_login_and_logout_apply_to_all_domains) {
  const MultiDomainSite site(frontend);
  Browser browser;
  const std::string requested_url = site.get_other_domain_url("/wiki/find?q=a%26b&next=x");
  const Response form = browser.open(requested_url);
  BOOST_TEST(form.url.starts_with(site.get_portal_url("/_gate/login")));

  const Response page = browser.submit(form, {{"username", "ann"}, {"password", kPassword}});
  BOOST_TEST(page.url == requested_url);
  BOOST_TEST(page.parse_echo().get_header("Remote-User") == "ann");
  BOOST_TEST(browser.open(site.get_sibling_url("/wiki/")).parse_echo().get_header("Remote-User") ==
             "ann");

  browser.post(site.get_other_domain_url("/_gate/logout"), {});
  for (const std::string& url :
       {requested_url, site.get_sibling_url("/wiki/"), site.get_portal_url("/wiki/")}) {
    BOOST_TEST(browser.send({.url = url}).status == 401, url);
  }
}

ON_EVERY_FRONTEND(url_too_long_for_sso_loses_only_its_query) {
  const MultiDomainSite site(frontend);
  const std::string short_query = "?" + std::string(1400, '!');
  for (const auto& [query, kept] : Fields{{short_query, short_query},
                                          {"?" + std::string(2000, '!'), ""},
                                          {"?" + std::string(7700, 'a'), ""}}) {
    const Response page =
        Browser().log_in(site.get_other_domain_url("/wiki/" + query), "ann", kPassword);
    BOOST_TEST(page.status == 200);
    BOOST_TEST((page.url == site.get_other_domain_url("/wiki/" + kept)), query.size());
  }
}

ON_NGINX_AND_MODULE(app_login_cookies_survive_browser_restart) {
  const MultiDomainSite site(frontend,
                             {.gate = {.tables = "[app.site]\nallow = '*'\nlogin_cookies = 'DW*'"},
                              .web = {.locations = {{"/site/", "site"}}}});
  Browser browser;
  browser.log_in(site.get_portal_url("/wiki/"), "ann", kPassword);
  Response response = browser.send({.url = site.get_other_domain_url("/_gate/login")});
  while (response.get_session_set_cookie().empty())
    response = browser.send({.url = response.get_header("Location")});

  // The gate's cookies that survive a browser restart on that site, for a remembered login.
  std::string kept = response.get_session_cookie();
  for (const std::string& line : response.get_header_values("Set-Cookie")) {
    if (contains(line, "Max-Age=")) kept += "; " + line.substr(0, line.find(';'));
  }
  const Response first = send_http_request(
      {"GET", site.get_other_domain_url("/site/"), {kAcceptHtml, "Cookie: " + kept}});
  const std::string marker_cookie = first.get_header("Set-Cookie");
  kept += "; DWlogin=ann; " + marker_cookie.substr(0, marker_cookie.find(';'));
  BOOST_TEST(send_http_request({"GET", site.get_other_domain_url("/site/"), {"Cookie: " + kept}})
                 .body_contains("DWlogin=ann"));
}

ON_EVERY_FRONTEND(ticket_is_single_use_and_bound_to_browser) {
  const MultiDomainSite site(frontend);
  Browser browser;
  browser.log_in(site.get_portal_url("/wiki/"), "ann", kPassword);

  const std::string portal_url =
      browser.send({.url = site.get_other_domain_url("/_gate/login")}).get_header("Location");
  const auto issue_ticket = [&] {
    return browser.send({.url = portal_url}).get_header("Location");
  };

  const std::string ticket = issue_ticket();
  BOOST_TEST_REQUIRE(ticket.starts_with(site.get_other_domain_url("/_gate/arrive?ticket=")));
  BOOST_TEST(browser.send({.url = ticket}).get_session_set_cookie() != "");
  BOOST_TEST(browser.send({.url = ticket}).status == 403);

  std::string reencoded = issue_ticket();
  while (!contains(reencoded.substr(reencoded.find('?')), "_")) reencoded = issue_ticket();
  BOOST_TEST(browser.send({.url = reencoded}).status == 302);
  reencoded.replace(reencoded.rfind('_'), 1, "%FF");
  BOOST_TEST(browser.send({.url = reencoded}).status == 403);

  Browser other_browser;
  other_browser.send({.url = site.get_other_domain_url("/_gate/login")});
  const std::string leaked = issue_ticket();
  BOOST_TEST(other_browser.send({.url = leaked}).status == 403);
  BOOST_TEST(other_browser.get_session_cookie() == "");
  BOOST_TEST(browser.send({.url = leaked}).status == 403);

  const std::string wrong_host_url = replace_all(issue_ticket(), "other.test", "third.test");
  BOOST_TEST(browser.send({.url = wrong_host_url}).status == 403);
  BOOST_TEST(browser.send({.url = site.get_portal_url("/_gate/hand-over?site=http://third.test")})
                 .status == 403);
}

BOOST_AUTO_TEST_CASE(cookie_cannot_be_recovered_from_access_log_and_key_file) {
  const MultiDomainSite site(Frontend::kNginx);
  Browser browser;
  browser.log_in(site.get_portal_url("/wiki/"), "ann", kPassword);
  const std::string portal_url =
      browser.send({.url = site.get_other_domain_url("/_gate/login")}).get_header("Location");
  const std::string callback_url = browser.send({.url = portal_url}).get_header("Location");
  const std::string cookie = browser.get_session_cookie();
  const std::string value = cookie.substr(cookie.find('=') + 1);

  const Keyring keys = Keyring::load(site.gate.get_directory().get_path("sessiongate.key"));
  const Form ticket =
      unseal_form(keys, "hand-over ticket", extract_between(callback_url, "ticket=", "&")).value();
  for (const auto& [name, text] : ticket.get_fields()) {
    BOOST_TEST(!contains(text + from_base64(text).value_or(""), value), name);
  }
  const std::string logged_binding = extract_between(portal_url, "binding=", "&");
  BOOST_TEST(!open_box(logged_binding, ticket["box"]).has_value());
  BOOST_TEST(browser.send({.url = callback_url}).get_session_cookie() == cookie);

  for (const std::string& invalid_key : {std::string("junk"), std::string(43, 'A')}) {
    BOOST_TEST(browser.send({.url = replace_all(portal_url, logged_binding, invalid_key)}).status ==
               403);
  }
}

ON_EVERY_FRONTEND(redirect_target_may_be_any_configured_site) {
  const MultiDomainSite site(frontend);
  const auto get_redirect_target = [&](const std::string& next) {
    return site.post("/_gate/login", {{"username", "ann"}, {"password", kPassword}, {"next", next}})
        .get_header("Location");
  };
  BOOST_TEST(get_redirect_target(site.get_sibling_url("/a?b")) == site.get_sibling_url("/a?b"));
  BOOST_TEST(get_redirect_target(site.get_other_domain_url("/a?b")) ==
             site.get_other_domain_url("/a?b"));
  BOOST_TEST(!contains(get_redirect_target("http://notexample.test/"), "notexample"));
  BOOST_TEST(!contains(get_redirect_target(site.web.get_url("/", "sub.other.test")), "other"));
}

ON_EVERY_FRONTEND(login_loop_shows_error_page) {
  const Site site(frontend);
  const std::string cookie = site.log_in("ann");
  // Simulates a proxy that drops cookies from requests to the app, but not from those to the gate's
  // pages.
  const Lines headers = {kAcceptHtml, "Referer: " + site.get_url("/_gate/login?next=/wiki/")};
  BOOST_TEST_REQUIRE(site.get("/wiki/", "", headers).status == 302);
  const Response page = site.get("/_gate/login?next=/wiki/", cookie, headers);
  BOOST_TEST(page.status == 200);
  BOOST_TEST(page.body_contains("did not find your login cookie"));
  BOOST_TEST(wait_until([&] { return contains(site.gate.get_log(), "reason=login_loop"); }));
}

BOOST_AUTO_TEST_CASE(chromium_logs_in_once_for_two_subdomains_and_a_second_domain) {
  const MultiDomainSite site(Frontend::kNginx, {.gate = {.cookie = ""}, .web = {.tls = true}});
  Chromium chromium;
  chromium.open(site.get_sibling_url("/wiki/"));
  chromium.log_in("ann", kPassword);
  const auto urls = {site.get_sibling_url("/wiki/"), site.get_portal_url("/wiki/"),
                     site.get_other_domain_url("/wiki/?a=b")};
  for (const std::string& url : urls) {
    chromium.open(url);
    BOOST_TEST(chromium.get_url() == url);
    BOOST_TEST(contains(chromium.get_text(), "Remote-User: ann"), url);
  }
  chromium.open(site.get_other_domain_url("/_gate/logout"));
  chromium.click_and_wait("button");
  for (const std::string& url : urls) {
    chromium.open(url);
    BOOST_TEST(chromium.get_text("h1") == "Log in", url);
  }
}

BOOST_AUTO_TEST_CASE(chromium_resubmits_form_after_login_in_another_tab) {
  const Fields form = {{"www/form.html", R"(<form method="post" action="/wiki/save">
    <input name="text"><button>Save</button></form>)"}};
  const Site site(Frontend::kNginx, {.web = {.files = form}});
  Chromium chromium;
  chromium.open(site.get_url("/form.html"));
  chromium.type_text("input", "an-hour-of-work");
  chromium.click_and_wait("button");
  BOOST_TEST(chromium.get_text("h1") == "Log in to send this");

  const std::string first_tab = chromium.send_command("GET", "/window");
  chromium.click("a.button");
  nlohmann::json tabs;
  BOOST_TEST_REQUIRE(wait_until([&] {
    tabs = nlohmann::json::parse(chromium.send_command("GET", "/window/handles"));
    return tabs.size() == 2;
  }));
  chromium.send_command("POST", "/window",
                        R"({"handle":)" + tabs[tabs[0].dump() == first_tab ? 1 : 0].dump() + '}');
  chromium.log_in("ann", kPassword);
  BOOST_TEST(chromium.get_text("h1") == "You are logged in");

  chromium.send_command("POST", "/window", R"({"handle":)" + first_tab + '}');
  chromium.send_command("POST", "/refresh", "{}");
  BOOST_TEST(contains(chromium.get_text(), "text=an-hour-of-work"));
}

BOOST_AUTO_TEST_CASE(public_suffix_is_rejected_as_cookie_domain) {
  const Gate gate(
      {.servers = {make_loopback_address(allocate_port())}, .cookie = R"(domain = ".CO.UK")"});
  const ProcessResult check = gate.run_command({"check"});
  BOOST_TEST(check.status == 2);
  BOOST_TEST(contains(check.errors, "cookie.domain (co.uk) is a public suffix"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
