#include "tests/support/browser.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {

BOOST_AUTO_TEST_SUITE(cookies)

ON_EVERY_FRONTEND(default_cookie_is_host_only_secure_and_http_only) {
  const Site site(frontend, {.gate = {.cookie = ""}, .web = {.tls = true}});
  const std::string line = site.post("/_gate/login", {{"username", "ann"}, {"password", kPassword}})
                               .get_session_set_cookie();
  BOOST_TEST(line.starts_with("__Host-"));
  for (const char* attribute : {"; Secure", "; HttpOnly", "; SameSite=Lax", "; Path=/"}) {
    BOOST_TEST(contains(line, attribute), attribute << " is missing");
  }
  BOOST_TEST(!contains(line, "Domain"));
  BOOST_TEST(!contains(line, "Max-Age"));

  const Message app_request =
      Browser().log_in(site.get_url("/wiki/"), "ann", kPassword).parse_echo();
  BOOST_TEST(app_request.get_header("Remote-User") == "ann");
  BOOST_TEST(app_request.get_header_values("Cookie").empty());
}

ON_EVERY_FRONTEND(secure_cookie_without_tls_shows_error_page) {
  const Site site(frontend, {.gate = {.cookie = ""}});
  const Response page = Browser().log_in(site.get_url("/wiki/"), "ann", kPassword);
  BOOST_TEST(page.status == 400);
  BOOST_TEST(page.body_contains("HTTPS"));
  BOOST_TEST(page.body_contains("cookie.secure"));
}

ON_EVERY_FRONTEND(mismatched_cookie_domain_causes_no_redirect_loop) {
  const Site site(frontend, {.gate = {.cookie = "secure = false\ndomain = 'other.test'"}});
  BOOST_TEST(
      Browser().log_in(site.get_url("/wiki/"), "ann", kPassword).body_contains("Remote-User: ann"));
}

ON_EVERY_FRONTEND(client_without_cookies_gets_error_page) {
  const Site site(frontend);
  const Response form = Browser().open(site.get_url("/wiki/"));
  const Response page = Browser().submit(form, {{"username", "ann"}, {"password", kPassword}});
  BOOST_TEST(page.status == 400);
  BOOST_TEST(page.body_contains("did not keep our cookie"));
}

ON_EVERY_FRONTEND(session_cookie_is_found_among_others_and_stripped) {
  const Site site(frontend);
  const std::string session_cookie = site.log_in("ann");
  const std::string revoked_cookie = site.log_in("bob");
  BOOST_TEST_REQUIRE(site.post("/_gate/logout", {}, revoked_cookie).status == 303);
  const std::string unusual_cookies =
      R"(json={"a": [1,2]}; nameless; empty=; q="x y"; é=ü; mysessiongate=1)";
  const std::string large_cookie = "big=" + std::string(7000, 'x');
  const Fields cases{{"a=1; " + session_cookie + "; b=2", "a=1; b=2"},
                     {"a=1;" + session_cookie, "a=1"},
                     {unusual_cookies + "; " + session_cookie, unusual_cookies},
                     {session_cookie + "; " + large_cookie, large_cookie},
                     {"sessiongate=junk; " + session_cookie, ""},
                     {session_cookie + "; sessiongate=", ""},
                     {revoked_cookie + "; a=1; " + session_cookie, "a=1"},
                     {session_cookie + "; " + revoked_cookie, ""}};
  for (const auto& [sent, expected] : cases) {
    BOOST_TEST_INFO_SCOPE(sent.substr(0, 300));
    const Message proxied = site.get("/wiki/", sent).parse_echo();
    BOOST_TEST(proxied.get_header("Remote-User") == "ann");
    BOOST_TEST(proxied.get_header("Cookie") == expected);
    const Message cgi = site.get("/cgi/path", sent).parse_echo();
    BOOST_TEST(cgi.get_header("REMOTE_USER") == "ann");
    BOOST_TEST(cgi.get_header("HTTP_COOKIE") == expected);
  }

  const Message split =
      site.get("/wiki/", "", {"Cookie: a=1", "Cookie: " + session_cookie, "Cookie: b=2"})
          .parse_echo();
  BOOST_TEST(split.get_header("Remote-User") == "ann");
  BOOST_TEST(replace_all(split.get_header("Cookie"), ",", ";") == "a=1; b=2");
}

// Any subdomain can set these cookies for the whole domain, because their names have no __Host-
// prefix.
ON_EVERY_FRONTEND(session_cookie_embedded_in_another_cookie_is_ignored) {
  const Site site(frontend, {.gate = {.cookie = ""}, .web = {.tls = true}});
  const std::string own_cookie = site.log_in("ann");
  const std::string injected_cookie = site.log_in("bob");
  for (const std::string& cookie :
       {"a=1, " + injected_cookie, "a=1," + injected_cookie, "," + injected_cookie}) {
    BOOST_TEST(site.get("/wiki/", cookie).status == 401);
    const Message app_request =
        site.get("/wiki/", replace_all("@; " + own_cookie, "@", cookie)).parse_echo();
    BOOST_TEST(app_request.get_header("Remote-User") == "ann");
  }
  BOOST_TEST(site.get("/wiki/", "list=1,2,; " + own_cookie).body_contains("Remote-User: ann"));
}

BOOST_AUTO_TEST_CASE(nginx_forwards_cookie_headers_of_max_size) {
  Site site(Frontend::kNginx);
  const std::string large_cookie = "big=" + std::string(7500, 'x');
  Lines headers(4, "Cookie: " + large_cookie);
  headers.push_back("Cookie: " + site.gate.create_session("ann"));
  const Message app_request = site.get("/wiki/", "", headers).parse_echo();
  BOOST_TEST(app_request.get_header("Remote-User") == "ann");
  BOOST_TEST(app_request.get_header("Cookie").size() == (4 * large_cookie.size()) + 6);
}

ON_EVERY_FRONTEND(invalid_cookie_is_denied_without_store_lookup) {
  Site site(frontend);
  const std::string valid_cookie = site.log_in("ann");
  std::string altered = valid_cookie;
  altered[valid_cookie.size() / 2] = valid_cookie[valid_cookie.size() / 2] == 'A' ? 'B' : 'A';
  site.nodes[0].kill();  // A store lookup would now return 503.

  for (const std::string& invalid_cookie :
       Lines{"sessiongate=", "sessiongate=junk", "sessiongate=%00\xff\"'", altered,
             valid_cookie + "A", valid_cookie.substr(0, valid_cookie.size() - 1),
             "sessiongate=" + std::string(7000, 'A')}) {
    BOOST_TEST_INFO_SCOPE(invalid_cookie.substr(0, 200));
    BOOST_TEST(site.get("/wiki/", invalid_cookie).status == 401);
    BOOST_TEST(site.get("/wiki/", invalid_cookie, {kAcceptHtml}).status == 302);
  }
  BOOST_TEST(wait_until([&] { return site.get("/wiki/", valid_cookie).status == 503; }));
}

BOOST_AUTO_TEST_CASE(cookie_issued_under_another_key_is_denied) {
  Site site(Frontend::kNginx);
  Gate other(site.gate.get_config());
  BOOST_TEST(site.get("/wiki/", other.create_session("ann")).status == 401);
  BOOST_TEST(site.get("/wiki/", site.gate.create_session("ann")).status == 200);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
