#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

// Returns a config with the app "site" and its `settings`, proxied at /site/ and as a CGI at
// /site-cgi/.
SiteConfig make_site_config(const std::string& settings, const std::string& session = {}) {
  return {.gate = {.session = session, .tables = "[app.site]\n" + settings},
          .web = {.locations = {{"/site/", "site"}, {"/site-cgi/", "site", Backend::kCgi}}}};
}

constexpr const char* kPublicAppSettings = R"(allow = ["@staff"]
public = true
require_login = ["/site/admin/*", "*?service=git-receive-pack"])";

BOOST_AUTO_TEST_SUITE(optional_login)

ON_NGINX_AND_MODULE(public_app_allows_anonymous_get_and_restricts_post) {
  Site site(frontend, make_site_config(kPublicAppSettings));
  const std::string ann = site.gate.create_session("ann");
  const std::string bob = site.gate.create_session("bob");

  BOOST_TEST(site.get("/site/", ann).parse_echo().get_header("Remote-User") == "ann");
  for (const std::string& cookie : {std::string(), bob}) {
    const Response page = site.get("/site/", cookie);
    BOOST_TEST(page.status == 200);
    BOOST_TEST(page.parse_echo().get_header_values("Remote-User").empty());
    BOOST_TEST(page.parse_echo().get_header_values("Cookie").empty());
  }
  BOOST_TEST(site.post("/site/", {{"text", "hi"}}).status == 401);
  BOOST_TEST(site.post("/site/", {{"text", "hi"}}, bob).status == 403);
  BOOST_TEST(site.post("/site/", {{"text", "hi"}}, ann).status == 200);
}

ON_NGINX_AND_MODULE(require_login_matches_every_path_encoding) {
  const Site site(frontend, make_site_config(kPublicAppSettings));
  for (const char* path :
       {"/site/admin/users", "/site/admin", "/site/%61dmin/x", "/site//admin/x",
        "/site/x/../admin/x", "/site/ADMIN/x", "/site/admin;a=b/x", "/site/x/..;/admin/x",
        "/site/r.git/info/refs?service=git-receive-pack",
        "/site/r?a=1&%73ervice=git%2Dreceive-pack", "/site/r?a=1;service=git-receive-pack"}) {
    BOOST_TEST(site.get(path).status == 401, path);
  }
  BOOST_TEST(site.get("/site/administration").status == 200);
  BOOST_TEST(site.get("/site/r.git/info/refs?service=git-upload-pack").status == 200);
}

ON_NGINX_AND_MODULE(absolute_form_target_does_not_bypass_require_login) {
  SiteConfig config = make_site_config(kPublicAppSettings);
  config.web.locations.push_back({"/", "site"});
  const Site site(frontend, config);
  for (const std::string target : {"http://example.test/site/admin/x", "http:/site/admin/x",
                                   "http://example.test?service=git-receive-pack",
                                   "http://example.test?a=/&service=git-receive-pack"}) {
    Connection client(make_loopback_address(site.web.get_port()));
    client.send("GET " + target + " HTTP/1.1\r\nHost: example.test\r\n\r\n");
    BOOST_TEST(client.read_through("\r\n").starts_with("HTTP/1.1 40"), target);
  }
  BOOST_TEST(site.web.get_app().get_request_count() == 0);
}

ON_NGINX_AND_MODULE(anonymous_client_cannot_spoof_identity) {
  const Site site(frontend, make_site_config(kPublicAppSettings));
  const Lines forged = {"Remote-User: admin", "remote_user: admin", "Remote-Groups: staff"};
  for (const char* path : {"/site/", "/site-cgi/"}) {
    const Response page = site.get(path, "", forged);
    BOOST_TEST(page.status == 200);
    BOOST_TEST(!page.body_contains("admin\n"), page.body);
    BOOST_TEST(page.parse_echo().get_header("REMOTE_USER") +
                   page.parse_echo().get_header("Remote-User") +
                   page.parse_echo().get_header("HTTP_REMOTE_USER") ==
               "");
    BOOST_TEST(site.get(path, "", {make_basic_auth_header("root", "x")}).status == 401);
    BOOST_TEST(site.get(path, "", {"Authorization: Basic cm9vdDp4eA"}).status == 401);  // Unpadded.
  }
}

ON_NGINX_AND_MODULE(public_app_serves_get_during_store_outage) {
  Site site(frontend, make_site_config(kPublicAppSettings));
  const std::string ann = site.gate.create_session("ann");
  site.nodes[0].kill();
  const Response page = site.get("/site/", ann);
  BOOST_TEST(page.status == 200);
  BOOST_TEST(page.parse_echo().get_header_values("Remote-User").empty());
  BOOST_TEST(site.post("/site/", {}, ann).status == 503);
}

ON_NGINX_AND_MODULE(expired_cookie_is_treated_as_anonymous) {
  Site site(frontend, make_site_config(kPublicAppSettings, R"(idle_timeout = "1s")"));
  const std::string ann = site.gate.create_session("ann");
  BOOST_TEST_REQUIRE(wait_until([&] { return site.get("/_gate/whoami", ann).status == 401; }));
  const Response page = site.get("/site/", ann, {kAcceptHtml});
  BOOST_TEST(page.status == 200);
  BOOST_TEST(page.parse_echo().get_header_values("Remote-User").empty());
}

ON_NGINX_AND_MODULE(cors_preflight_is_allowed_only_if_enabled) {
  const Site site(frontend, make_site_config("allow = [\"*\"]\npreflight = true"));
  const Lines preflight = {"Origin: https://other.test", "Access-Control-Request-Method: PUT"};
  const Response allowed = send_http_request({"OPTIONS", site.get_url("/site/"), preflight});
  BOOST_TEST(allowed.status == 200);
  BOOST_TEST(allowed.parse_echo().get_header_values("Remote-User").empty());
  const Response forged =
      send_http_request({"OPTIONS", site.get_url("/site/"), preflight + Lines{"Remote-User: ann"}});
  BOOST_TEST(forged.status == 200);
  BOOST_TEST(forged.parse_echo().get_header_values("Remote-User").empty());
  BOOST_TEST(send_http_request({"PUT", site.get_url("/site/"), preflight}).status == 401);
  BOOST_TEST(send_http_request({"OPTIONS", site.get_url("/site/")}).status == 401);
  BOOST_TEST(send_http_request({"OPTIONS", site.get_url("/wiki/"), preflight}).status == 401);
}

BOOST_AUTO_TEST_CASE(stock_apache_denies_public_app_with_403) {
  Site site(Frontend::kApacheStock, make_site_config(kPublicAppSettings));
  const Response denial = site.get("/site/", site.gate.create_session("ann"), {kAcceptHtml});
  BOOST_TEST(denial.status == 403);
  BOOST_TEST(denial.body_contains("mod_sessiongate"));
  BOOST_TEST(
      wait_until([&] { return contains(site.gate.get_log(), "remove the setting public"); }));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(access_rules)

ON_EVERY_FRONTEND(rules_match_user_group_method_and_network) {
  Site site(frontend, make_site_config(R"(allow = ["@staff"]
deny = ["cy"]
[[app.site.rules]]
deny = ["*"]
networks = ["127.0.9.0/24"]
[[app.site.rules]]
allow = ["bob"]
methods = ["get"]
networks = ["127.0.5.5"])"));
  const auto cookies = site.gate.create_sessions({"ann", "bob", "cy"});
  const auto get_status = [&](const char* method, std::size_t user, const char* source) {
    return send_http_request(
               {method, site.get_url("/site/"), {"Cookie: " + cookies.at(user)}, "", source})
        .status;
  };
  BOOST_TEST(get_status("DELETE", 0, "127.0.5.5") == 200);
  BOOST_TEST(get_status("GET", 0, "127.0.9.1") == 403);
  BOOST_TEST(get_status("GET", 1, "127.0.5.5") == 200);
  BOOST_TEST(get_status("DELETE", 1, "127.0.5.5") == 403);
  BOOST_TEST(get_status("GET", 1, "127.0.5.6") == 403);
  BOOST_TEST(get_status("GET", 2, "127.0.5.5") == 403);
  BOOST_TEST(wait_until([&] { return contains(site.gate.get_log(), R"(not_allowed user="cy")"); }));
}

ON_APACHE(method_deny_rule_is_case_insensitive) {
  Site site(frontend,
            make_site_config("allow = '*'\n[[app.site.rules]]\ndeny = '*'\nmethods = 'DELETE'"));
  const Lines cookie = {"Cookie: " + site.gate.create_session("ann")};
  for (const char* method : {"DELETE", "delete"}) {
    BOOST_TEST(send_http_request({method, site.get_url("/site-cgi/"), cookie}).status == 403,
               method);
  }
}

ON_EVERY_FRONTEND(app_logout_link_requires_same_origin_request) {
  Site site(frontend, make_site_config("allow = [\"*\"]\nlogout = [\"*?do=logout\"]"));
  const std::string cookie = site.gate.create_session("ann");
  const std::string link = "/site/doku.php?id=start&do=logout";
  BOOST_TEST(site.get("/site/?q=do%3Dlogout", cookie).status == 200);

  for (const Lines& origin_headers :
       {Lines{}, Lines{"Referer: http://other.test/"},
        Lines{"Sec-Fetch-Site: same-site", "Referer: " + site.get_url("/")}}) {
    const Response confirmation = site.get(link, cookie, origin_headers);
    BOOST_TEST(confirmation.get_header("Location").ends_with("/_gate/logout"));
    BOOST_TEST(confirmation.get_session_set_cookie() == "");
    BOOST_TEST(site.get("/wiki/", cookie).status == 200);
  }
  const Response logout = site.get(link, cookie, {"Referer: " + site.get_url("/site/")});
  BOOST_TEST(logout.status == 302);
  BOOST_TEST(contains(logout.get_session_set_cookie(), "Max-Age=0"));
  BOOST_TEST(site.get("/wiki/", cookie).status == 401);
}

ON_EVERY_FRONTEND(background_requests_do_not_refresh_session) {
  Site site(frontend, make_site_config("allow = [\"*\"]\nbackground = [\"/site/poll\"]",
                                       R"(idle_timeout = "2s")"));
  const std::string cookie = site.gate.create_session("ann");
  BOOST_TEST(wait_until([&] { return site.get("/site/poll?n=1", cookie).status == 401; }));
}

ON_EVERY_FRONTEND(post_without_session_can_be_resubmitted_after_login) {
  Site site(frontend);
  const Fields form_fields = {{"text", "an hour of work"}};
  const Response page = site.post("/wiki/save", form_fields, "", {kAcceptHtml});
  BOOST_TEST(page.status == 401);
  BOOST_TEST(page.get_header("WWW-Authenticate") == "");
  BOOST_TEST(page.get_header("Content-Type").starts_with("text/html"));
  BOOST_TEST(contains(page.get_header("Content-Security-Policy"), "default-src 'none'"));
  BOOST_TEST(page.body_contains(R"(href="/_gate/login?next=/_gate/resume" target="_blank")"));

  const std::string cookie = site.log_in("ann");
  BOOST_TEST(site.get("/_gate/resume", cookie).body_contains("reload the other one"));
  BOOST_TEST(site.post("/wiki/save", form_fields, cookie).parse_echo().body ==
             form_encode(form_fields));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
