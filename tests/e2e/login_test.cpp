#include "tests/support/browser.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {

BOOST_AUTO_TEST_SUITE(login)

ON_EVERY_FRONTEND(one_login_authorizes_every_app) {
  const Site site(frontend, {.node_count = 3});
  Browser browser;
  const Response form = browser.open(site.get_url("/wiki/page"));
  BOOST_TEST(form.status == 200);
  BOOST_TEST(form.url.starts_with(site.get_url("/_gate/login?next=")));
  BOOST_TEST(site.web.get_app().get_request_count() == 0);

  const Response page = browser.submit(form, {{"username", "ann"}, {"password", kPassword}});
  BOOST_TEST(page.url == site.get_url("/wiki/page"));
  BOOST_TEST(page.parse_echo().get_header("Remote-User") == "ann");
  BOOST_TEST(browser.open(site.get_url("/cgi/")).parse_echo().get_header("REMOTE_USER") == "ann");
  BOOST_TEST(browser.open(site.get_url("/files/")).body == kStaticPage);
}

ON_EVERY_FRONTEND(anonymous_navigation_gets_302_and_other_requests_401) {
  const Site site(frontend);
  for (const std::string path :
       {"/wiki/", "/cgi/", "/files/", "/files/index.html", "/files/none"}) {
    BOOST_TEST_INFO_SCOPE(path);
    const Response navigation = site.get(path, "", {kAcceptHtml});
    BOOST_TEST(navigation.status == 302);
    BOOST_TEST(navigation.get_header("Location").starts_with("/_gate/login?next="));
    BOOST_TEST(site.get(path).status == 401);
    BOOST_TEST(site.get(path, "", {kAcceptJson}).status == 401);
    BOOST_TEST(send_http_request({.method = "HEAD", .url = site.get_url(path)}).status == 401);
    BOOST_TEST(site.post(path, {{"text", "typed"}}).status == 401);
  }
  BOOST_TEST(site.web.get_app().get_request_count() == 0);
}

ON_EVERY_FRONTEND(unknown_user_and_wrong_password_are_indistinguishable) {
  const Site site(frontend);
  const Response wrong = site.post("/_gate/login", {{"username", "bob"}, {"password", "guess"}});
  const Response unknown = site.post("/_gate/login", {{"username", "zed"}, {"password", "guess"}});
  BOOST_TEST(wrong.status == 401);
  BOOST_TEST(unknown.status == 401);
  BOOST_TEST(wrong.get_session_cookie() == "");
  BOOST_TEST(wrong.get_header_values("Set-Cookie") == unknown.get_header_values("Set-Cookie"));
  BOOST_TEST(replace_all(unknown.body, "zed", "bob") == wrong.body);
  BOOST_TEST(!wrong.body_contains("guess"));
  BOOST_TEST(wrong.get_header("WWW-Authenticate") == "");
}

ON_EVERY_FRONTEND(password_hash_is_rejected_as_password) {
  const Site site(frontend);
  const std::string hash = split_lines(make_htpasswd_line("ann")).at(0).substr(4);
  for (const std::string& password : {hash, replace_all(hash, "{SHA}", "")}) {
    BOOST_TEST(site.post("/_gate/login", {{"username", "ann"}, {"password", password}}).status ==
               401);
  }
}

ON_EVERY_FRONTEND(json_client_gets_json_responses) {
  const Site site(frontend);
  const Response denied =
      site.post("/_gate/login", {{"username", "ann"}, {"password", "guess"}}, "", {kAcceptJson});
  BOOST_TEST(denied.status == 401);
  BOOST_TEST(denied.get_header("Content-Type") == "application/json");
  BOOST_TEST(denied.body_contains(R"("error":"wrong_password")"));

  const Response accepted =
      site.post("/_gate/login", {{"username", "ann"}, {"password", kPassword}}, "", {kAcceptJson});
  BOOST_TEST(accepted.status == 200);
  BOOST_TEST(accepted.body_contains(R"("user":"ann")"));
  const Response whoami = site.get("/_gate/whoami", accepted.get_session_cookie());
  BOOST_TEST(whoami.body_contains(R"("user":"ann")"));
  BOOST_TEST(whoami.body_contains(R"("groups":["staff","ops"])"));
  BOOST_TEST(site.get("/_gate/whoami").status == 401);
}

ON_EVERY_FRONTEND(login_revokes_replaced_session) {
  const Site site(frontend);
  const std::string first = site.log_in("ann");
  const std::string other_cookie = site.log_in("ann");
  BOOST_TEST(site.get("/wiki/", first).status == 200);

  const Response second_login =
      site.post("/_gate/login", {{"username", "bob"}, {"password", kPassword}}, first);
  BOOST_TEST(second_login.status == 303);
  BOOST_TEST(site.get("/wiki/", first).status == 401);
  BOOST_TEST(site.get("/wiki/", second_login.get_session_cookie())
                 .parse_echo()
                 .get_header("Remote-User") == "bob");
  BOOST_TEST(site.get("/wiki/", other_cookie).status == 200);
}

ON_EVERY_FRONTEND(cross_site_login_and_logout_return_403) {
  const Site site(frontend);
  const std::string cookie = site.log_in("ann");
  const std::vector<Lines> cross_site_headers{
      {"Sec-Fetch-Site: cross-site"},
      {"Sec-Fetch-Site: cross-site", "Origin: " + site.get_url("")},
      {"Origin: http://other.test"},
      {"Origin: http://example.test:1"},
      {"Origin: http://example.test.other.test"},
      {"Origin: null"},
      {"Referer: http://other.test/" + site.get_url("/")}};
  for (const Lines& headers : cross_site_headers) {
    BOOST_TEST_INFO_SCOPE(headers.back());
    const Response login =
        site.post("/_gate/login", {{"username", "bob"}, {"password", kPassword}}, cookie, headers);
    BOOST_TEST(login.status == 403);
    BOOST_TEST(login.get_session_set_cookie() == "");
    const Response logout = site.post("/_gate/logout", {}, cookie, headers);
    BOOST_TEST(logout.status == 403);
    BOOST_TEST(logout.get_session_set_cookie() == "");
  }
  BOOST_TEST(site.get("/wiki/", cookie).parse_echo().get_header("Remote-User") == "ann");
}

ON_EVERY_FRONTEND(credentials_in_query_string_are_ignored) {
  const Site site(frontend);
  const std::string page =
      "/_gate/login?" + form_encode({{"username", "ann"}, {"password", kPassword}});
  BOOST_TEST(site.get(page).get_session_cookie() == "");
  BOOST_TEST(site.post(page, {}).get_session_cookie() == "");
}

ON_EVERY_FRONTEND(pages_set_no_store_and_csp_and_escape_input) {
  const Site site(frontend);
  const std::string cookie = site.log_in("bob");
  const std::string xss_payload = R"("><script>alert(1)</script>)";
  const std::vector<Response> pages{
      site.get("/_gate/login?next=/" + url_encode(xss_payload), "", {kAcceptHtml}),
      site.post(
          "/_gate/login",
          {{"username", xss_payload}, {"password", xss_payload}, {"next", "/" + xss_payload}}),
      site.get("/_gate/logout?next=/" + url_encode(xss_payload), cookie, {kAcceptHtml}),
      site.get("/_gate/nothing?" + url_encode(xss_payload), "", {kAcceptHtml}),
      site.get("/staff/?" + url_encode(xss_payload), cookie, {kAcceptHtml})};
  for (const Response& page : pages) {
    BOOST_TEST_INFO_SCOPE(page.url);
    BOOST_TEST(page.get_header("Content-Type").starts_with("text/html"));
    BOOST_TEST(page.get_header("Cache-Control") == "no-store");
    BOOST_TEST(contains(page.get_header("Content-Security-Policy"), "default-src 'none'"));
    BOOST_TEST(contains(page.get_header("Content-Security-Policy"), "frame-ancestors 'none'"));
    BOOST_TEST(!page.body_contains("<script"));
  }
}

ON_EVERY_FRONTEND(oversized_or_malformed_form_is_rejected) {
  const Site site(frontend);
  const auto get_login_status = [&](const std::string& body) {
    return send_http_request({.method = "POST", .url = site.get_url("/_gate/login"), .body = body})
        .status;
  };
  BOOST_TEST(get_login_status("username=ann&password=" + std::string(40'000, 'x')) == 413);
  BOOST_TEST(get_login_status("") == 401);
  BOOST_TEST(get_login_status("username=%ff%00%&password=%zz&&=") == 401);
  BOOST_TEST(get_login_status("username=ann&password=" + url_encode(kPassword) + "%00x") == 401);
  BOOST_TEST(get_login_status("username=ann&password=correct+horse+battery") == 303);
}

ON_EVERY_FRONTEND(secrets_are_not_logged) {
  Site site(frontend);
  const std::string cookie = site.log_in("ann");
  const std::string token = cookie.substr(cookie.find('=') + 1);
  BOOST_TEST(site.get("/wiki/", cookie).status == 200);
  BOOST_TEST(site.get("/wiki/", cookie + "x").status == 401);
  BOOST_TEST(site.post("/_gate/login", {{"username", "ann"}, {"password", "hunter2"}}).status ==
             401);
  BOOST_TEST(site.post("/_gate/login", {{"username", "hunter3"}, {"password", ""}}).status == 401);
  BOOST_TEST(site.post("/_gate/logout", {}, cookie).status == 303);
  site.nodes[0].kill();
  BOOST_TEST(site.get("/wiki/", cookie).status == 503);
  BOOST_TEST(site.post("/_gate/login", {{"username", "ann"}, {"password", kPassword}}).status ==
             503);

  BOOST_TEST(site.gate.stop() == 0);
  const std::string logs = site.gate.get_log() + site.web.get_log();
  BOOST_TEST(contains(logs, R"(user="ann")"));
  for (const std::string& secret : Lines{token.substr(token.size() / 2), "horse", "hunter"}) {
    BOOST_TEST(!contains(logs, secret), secret << " is in a log");
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
