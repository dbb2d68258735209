#include "tests/support/chromium.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

// Asserts that each of `paths` is denied, and that no app or file was reached.
void expect_no_access(const Site& site, const std::string& cookie, const Lines& paths) {
  const int request_count = site.web.get_app().get_request_count();
  for (const std::string& path : paths) {
    for (const char* accept : {kAcceptHtml, kAcceptJson}) {
      BOOST_TEST_INFO_SCOPE(path << ", " << accept);
      const Response response = site.get(path, cookie, {accept});
      BOOST_TEST(!response.body_contains(kStaticPage));
      BOOST_TEST(!response.body_contains("GATEWAY_INTERFACE"));
      BOOST_TEST(response.status >= 300);
    }
  }
  BOOST_TEST(site.web.get_app().get_request_count() == request_count);
}

const Lines kProtectedPaths{"/wiki/", "/cgi/", "/files/", "/files/index.html"};

}  // namespace

BOOST_AUTO_TEST_SUITE(inherited_config)

ON_EVERY_FRONTEND(custom_error_page_does_not_grant_access) {
  const Directives error_pages{
      .nginx = R"(error_page 401 403 404 500 502 503 504 = /sorry.html;
                  recursive_error_pages on; fastcgi_intercept_errors on; proxy_intercept_errors on;)",
      .apache =
          "ErrorDocument 401 /sorry.html\nErrorDocument 403 /sorry.html\n"
          "ErrorDocument 500 /sorry.html\nErrorDocument 503 /sorry.html\nProxyErrorOverride On"};
  Site site(frontend, {.web = {.global = error_pages, .files = {{"www/sorry.html", "sorry"}}}});
  const std::string bob = site.log_in("bob");
  expect_no_access(site, "", kProtectedPaths);
  expect_no_access(site, bob, {"/staff/"});
  BOOST_TEST(
      site.post("/_gate/login", {{"username", "bob"}, {"password", "x"}}).body_contains("<form"));

  site.nodes[0].kill();
  expect_no_access(site, bob, {"/staff/"});
  BOOST_TEST(site.gate.stop() == 0);
  expect_no_access(site, "", kProtectedPaths);
}

ON_EVERY_FRONTEND(unknown_app_name_fails_closed) {
  Site site(frontend,
            {.web = {.locations = {{"/typo/", "wikki"}, {"/case/", "Wiki", Backend::kStatic}}}});
  expect_no_access(site, site.log_in("ann"), {"/typo/", "/case/"});
  expect_no_access(site, "", {"/typo/", "/case/"});
  BOOST_TEST(wait_until([&] { return contains(site.gate.get_log(), "wikki"); }));
}

BOOST_AUTO_TEST_CASE(nginx_fails_closed_without_app_name) {
  const Directives nameless{.nginx = "include sessiongate/proxy.conf;"};
  const Site site(Frontend::kNginx,
                  {.web = {.locations = {{"/nameless/", "", Backend::kProxy, nameless}}}});
  expect_no_access(site, site.log_in("ann"), {"/nameless/"});
  expect_no_access(site, "", {"/nameless/"});
}

ON_APACHE(apache_does_not_start_with_a_missing_app_name) {
  const Location nameless{"/nameless/", "", Backend::kProxy, {.apache = "Use SessionGateApp"}};
  BOOST_CHECK_EXCEPTION(Site(frontend, {.web = {.locations = {nameless}}}), std::runtime_error,
                        [](const auto& error) { return contains(error.what(), "0 arguments"); });
}

BOOST_AUTO_TEST_CASE(nginx_caches_no_decision_or_protected_page) {
  const Directives cache{.nginx = R"(fastcgi_cache_path @DIR@/cache keys_zone=all:1m;
      fastcgi_cache all; fastcgi_cache_key $uri; fastcgi_cache_valid any 1h;
      fastcgi_ignore_headers Cache-Control Expires Set-Cookie;
      proxy_cache_path @DIR@/pages keys_zone=pages:1m; proxy_cache pages; proxy_cache_valid any 1h;)"};
  const Site site(Frontend::kNginx, {.web = {.global = cache}});
  const std::string ann = site.log_in("ann");
  BOOST_TEST(site.get("/staff/", ann).status == 200);
  BOOST_TEST(site.get("/wiki/", ann).status == 200);
  BOOST_TEST(site.get("/cgi/", ann).status == 200);
  BOOST_TEST(site.get("/_gate/whoami", ann).status == 200);

  expect_no_access(site, "", kProtectedPaths + Lines{"/staff/", "/_gate/whoami"});
  const std::string bob = site.log_in("bob");
  expect_no_access(site, bob, {"/staff/"});
  BOOST_TEST(site.get("/wiki/", bob).parse_echo().get_header("Remote-User") == "bob");
  BOOST_TEST(site.get("/cgi/", bob).parse_echo().get_header("REMOTE_USER") == "bob");
}

BOOST_AUTO_TEST_CASE(nginx_ssi_cannot_include_protected_location) {
  const std::string page = R"(<!--# include virtual="/files/index.html" -->
      <!--# include virtual="/staff/" --> <!--# include virtual="/footer.html" -->)";
  const Site site(Frontend::kNginx, {.web = {.host = {.nginx = "ssi on;"},
                                             .files = {{"www/open.html", page},
                                                       {"www/files/own.html", page},
                                                       {"www/footer.html", "the footer"}}}});
  for (const Response& response :
       {site.get("/open.html"), site.get("/files/own.html", site.log_in("bob"))}) {
    BOOST_TEST(response.body_contains("the footer"));
    BOOST_TEST(!response.body_contains(kStaticPage));
  }
  BOOST_TEST(site.web.get_app().get_request_count() == 0);
}

BOOST_AUTO_TEST_CASE(nginx_inherited_settings_do_not_weaken_access_control) {
  const Directives outer{.nginx = "set $sessiongate_app wiki; satisfy any; allow all;"};
  const Site site(Frontend::kNginx, {.web = {.host = outer}});
  expect_no_access(site, "", kProtectedPaths);
  expect_no_access(site, site.log_in("bob"), {"/staff/"});
  BOOST_TEST(site.get("/staff/", site.log_in("ann")).status == 200);
}

BOOST_AUTO_TEST_CASE(nginx_rewrite_does_not_route_authorization_to_app) {
  const Directives front_controller{
      .nginx = "if (!-e $request_filename) { rewrite ^ /wiki/index.php last; }"};
  Site site(Frontend::kNginx, {.web = {.host = front_controller}});
  expect_no_access(site, "", kProtectedPaths);
  BOOST_TEST(site.get("/page", site.gate.create_session("ann")).body_contains("Remote-User: ann"));
}

BOOST_AUTO_TEST_CASE(nginx_fails_closed_without_server_conf) {
  const std::string address = make_loopback_address(allocate_port());
  const Directives without_server_conf{.nginx = "server { listen " + address + R"(; location / {
      set $sessiongate_app wiki; include sessiongate/proxy.conf; proxy_pass @APP@; } })"};
  const Site site(Frontend::kNginx, {.web = {.global = without_server_conf}});
  const Response response = send_http_request({.url = "http://" + address + "/"});
  BOOST_TEST(response.status == 403);
  BOOST_TEST(response.body_contains("server.conf"));
  BOOST_TEST(site.web.get_app().get_request_count() == 0);
}

BOOST_AUTO_TEST_CASE(nginx_rewrite_to_check_endpoint_leaks_no_secret) {
  const Directives language_rewrite{.nginx = "rewrite ^/site/en(/.*) $1 last;"};
  Site site(Frontend::kNginx,
            {.gate = {.tables = "[app.site]\nallow = '*'\nbasic_password = 'x'\nassertion = true"},
             .web = {.locations = {{"/site/", "site", Backend::kProxy, language_rewrite}}}});
  const Response response =
      site.get("/site/en/_gate/check", site.gate.create_session("ann") + "; http_only=1");
  for (const char* name : {"SG-Authorization", "SG-Assertion", "SG-Cookie"}) {
    BOOST_TEST(response.get_header(name) == "", name);
  }
}

BOOST_AUTO_TEST_CASE(nginx_inherited_expires_does_not_override_no_store) {
  const Directives caching_directives{.nginx = "expires 1d; fastcgi_hide_header Set-Cookie;"};
  const Site site(Frontend::kNginx, {.web = {.host = caching_directives}});
  BOOST_TEST(site.get("/wiki/", "", {kAcceptHtml}).get_header("Cache-Control") == "no-store");
  BOOST_TEST(site.get("/_gate/login").get_header("Cache-Control") == "no-store");
  BOOST_TEST(site.get("/_gate/whoami", site.log_in("ann")).get_header("Cache-Control") ==
             "no-store");
}

BOOST_AUTO_TEST_CASE(login_works_with_no_referrer_policy) {
  const Directives policy{.nginx = "add_header Referrer-Policy no-referrer always;"};
  const Site site(Frontend::kNginx, {.web = {.host = policy}});
  Chromium chromium;
  chromium.open(site.get_url("/wiki/"));
  chromium.log_in("ann", kPassword);
  BOOST_TEST(contains(chromium.get_text(), "Remote-User: ann"));
}

ON_EVERY_FRONTEND(inherited_deny_still_applies) {
  const Directives denial{.nginx = "deny all;",
                          .apache = "<Directory @DIR@/www>\nRequire all denied\n</Directory>"};
  Site site(frontend, {.web = {.global = denial}});
  expect_no_access(site, site.gate.create_session("ann"), {"/files/", "/files/index.html"});
}

ON_APACHE(inherited_grant_does_not_bypass_gate) {
  const Directives grant{.apache =
                             "<Location />\nRequire all granted\n</Location>\n"
                             "<Directory />\nRequire all granted\n</Directory>"};
  const Site site(frontend, {.web = {.global = grant}});
  expect_no_access(site, "", kProtectedPaths);
  BOOST_TEST(site.get("/files/", site.log_in("ann")).body == kStaticPage);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
