#include <cjose/cjose.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/starting_app.h"
#include "tests/support/browser.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

SiteConfig make_site_config(const std::string& settings,
                            WebApp::Handler app = WebApp::echo_request) {
  return {.gate = {.tables = "[app.site]\nallow = [\"*\"]\n" + settings},
          .web = {.locations = {{"/site/", "site"}}, .app = std::move(app)}};
}

// Returns the claims of `jwt`, or null if its signature does not verify with `key`.
nlohmann::json verify_jwt(const std::string& jwt, const std::string& key) {
  cjose_jwk_t* jwk = cjose_jwk_import(key.data(), key.size(), nullptr);
  cjose_jws_t* jws = cjose_jws_import(jwt.data(), jwt.size(), nullptr);
  nlohmann::json claims;
  std::uint8_t* text = nullptr;
  std::size_t size = 0;
  if (jwk != nullptr && jws != nullptr && cjose_jws_verify(jws, jwk, nullptr) &&
      cjose_jws_get_plaintext(jws, &text, &size, nullptr)) {
    claims = nlohmann::json::parse(text, text + size);
  }
  cjose_jws_release(jws);
  cjose_jwk_release(jwk);
  return claims;
}

BOOST_AUTO_TEST_SUITE(identity_options)

ON_EVERY_FRONTEND(pass_groups_filters_groups_header) {
  Site site(frontend, make_site_config(R"(pass_groups = ["op*"])"));
  const auto cookies = site.gate.create_sessions({"ann", "cy"});
  BOOST_TEST(site.get("/site/", cookies[0]).parse_echo().get_header("Remote-Groups") == "ops");
  BOOST_TEST(site.get("/site/", cookies[1], {"Remote-Groups: ops"})
                 .parse_echo()
                 .get_header("Remote-Groups") == "");
}

ON_EVERY_FRONTEND(user_header_can_be_renamed) {
  const Directives rename = {"proxy_set_header X-Remote-User $sessiongate_user;",
                             "Use SessionGateHeader X-Remote-User SG_USER"};
  Site site(frontend, {.web = {.locations = {{"/cal/", "wiki", Backend::kProxy, rename}}}});
  const Response page = site.get("/cal/", site.gate.create_session("bob"), {"X-Remote-User: ann"});
  BOOST_TEST(page.parse_echo().get_header("X-Remote-User") == "bob");
}

ON_NGINX_AND_MODULE(a_basic_header_is_injected) {
  Site site(frontend, make_site_config(R"(basic_password = "the app's secret")"));
  const Response page =
      site.get("/site/", site.gate.create_session("ann"), {make_basic_auth_header("ann", "mine")});
  BOOST_TEST("Authorization: " + page.parse_echo().get_header("Authorization") ==
             make_basic_auth_header("ann", "the app's secret"));
}

ON_EVERY_FRONTEND(an_assertion_verifies_against_the_published_key) {
  Site site(frontend, make_site_config("assertion = true"));
  const std::string cookie = site.gate.create_session("cy");
  const Lines forged = {"Remote-Assertion: forged"};
  const std::string jwt =
      site.get("/site/", cookie, forged).parse_echo().get_header("Remote-Assertion");
  const auto key = nlohmann::json::parse(site.get("/_gate/jwks.json").body).at("keys").at(0);
  BOOST_TEST(!key.contains("d"));

  const nlohmann::json claims = verify_jwt(jwt, key.dump());
  BOOST_TEST(claims.at("sub") == "cy");
  BOOST_TEST(claims.at("aud") == "site");
  BOOST_TEST(claims.at("groups").dump() == R"(["staff"])");
  BOOST_TEST(claims.at("exp").get<long>() - claims.at("iat").get<long>() == 60);
  BOOST_TEST(claims.at("iat").get<long>() <= std::time(nullptr));
  BOOST_TEST(site.get("/wiki/", cookie, forged).parse_echo().get_header("Remote-Assertion") == "");

  site.gate.stop();
  site.gate.start();
  BOOST_TEST(nlohmann::json::parse(site.get("/_gate/jwks.json").body).at("keys").at(0) == key);
}

ON_EVERY_FRONTEND(assertion_fits_header_size_limit) {
  Site site(frontend, make_site_config("assertion = true"));
  std::string groups;
  for (int group = 0; group < 150; ++group)
    groups += std::to_string(group) + std::string(45, 'g') + ": bob\n";
  site.gate.get_directory().write("groups", groups);
  const Response page = site.get("/site/", site.gate.create_session("bob"));
  BOOST_TEST(page.status == 200);
  BOOST_TEST(page.parse_echo().get_header("Remote-Assertion").starts_with("ey"));
  BOOST_TEST(page.parse_echo().get_header("Remote-Assertion").size() < 8000U);
}

// Like many apps, prefers its own login cookie to Remote-User.
Response handle_request_with_app_login(const Message& request) {
  Response response;
  response.status = 200;
  response.body = request.get_header("Cookie");
  if (!contains(response.body, "DWlogin=")) {
    response.headers = {
        {"Set-Cookie", "DWlogin=" + request.get_header("Remote-User") + "; Path=/site/"},
        {"Set-Cookie", "theme=dark; Path=/site/"}};
  }
  return response;
}

ON_NGINX_AND_MODULE(app_login_cookie_is_stripped_for_next_user) {
  const Site site(frontend,
                  make_site_config(R"(login_cookies = ["DW*"])", handle_request_with_app_login));
  Browser browser;
  browser.log_in(site.get_url("/site/"), "ann", kPassword);
  BOOST_TEST(browser.open(site.get_url("/site/")).body_contains("DWlogin=ann"));

  browser.post(site.get_url("/_gate/logout"), {});
  BOOST_TEST(browser.log_in(site.get_url("/site/"), "bob", kPassword).body == "theme=dark");
  BOOST_TEST(browser.open(site.get_url("/site/")).body_contains("DWlogin=bob"));

  const std::string cookies = site.log_in("cy") + "; DWlogin=bob";
  BOOST_TEST(site.get("/site/", cookies, {kAcceptHtml}).body == "");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(sessions_started_by_an_app)

ON_NGINX_AND_MODULE(app_login_form_starts_shared_session) {
  const Site site(frontend, make_starting_app());
  const Response started = site.post("/site/login", {{"secret", kStartSecret},
                                                     {"user", "dee"},
                                                     {"name", "Dée"},
                                                     {"groups", "staff,forum-mods"},
                                                     {"next", "/site/home"}});
  BOOST_TEST(started.status == 303);
  BOOST_TEST(started.get_header("Location").ends_with("/site/home"));
  BOOST_TEST(started.get_header("SG-Start") == "");
  const Message app_request = site.get("/wiki/", started.get_session_cookie()).parse_echo();
  BOOST_TEST(app_request.get_header("Remote-User") == "dee");
  BOOST_TEST(app_request.get_header("Remote-Name") == "Dée");
  BOOST_TEST(app_request.get_header("Remote-Groups") == "forum-mods");
}

BOOST_AUTO_TEST_CASE(app_cannot_assign_name_listed_by_another_app) {
  SiteConfig config = make_starting_app();
  config.gate.tables +=
      "\nstart_users = ['dee']\n[app.payroll]\nallow = ['boss', 'dee']\n"
      "deny = ['eve']\n[[app.payroll.rules]]\nallow = ['auditor']";
  const Site site(Frontend::kNginx, config);
  const auto get_start_status = [&](const char* user) {
    return site.post("/site/login", {{"secret", kStartSecret}, {"user", user}}).status;
  };
  for (const char* user : {"boss", "Boss", "auditor"})
    BOOST_TEST(get_start_status(user) == 403, user);
  for (const char* user : {"dee", "eve", "fay"}) BOOST_TEST(get_start_status(user) == 303, user);
  BOOST_TEST(wait_until([&] { return contains(site.gate.get_log(), "app.site.start_users"); }));
}

ON_NGINX_AND_MODULE(unauthorized_start_request_is_denied) {
  Site site(frontend, make_starting_app());
  const Fields dee = {{"secret", kStartSecret}, {"user", "dee"}};
  for (const Response& denial : {
           site.post("/site/login", {{"secret", "a guess"}, {"user", "dee"}}),
           site.post("/site/login",
                     {{"secret", kStartSecret}, {"user", "ann"}}),  // User of another source.
           site.post("/site/login", {{"secret", kStartSecret}, {"user", "dee\r\nX: y"}}),
           site.post("/site/login", dee, "", {"Origin: http://other.test"}),
           site.post("/wiki/login", dee, site.gate.create_session("bob")),
       }) {
    BOOST_TEST(denial.status == 403);
    BOOST_TEST(denial.get_session_set_cookie() == "");
  }
  const Lines direct = {"SG-Start: " + form_encode(dee), "SG-App: site"};
  BOOST_TEST(site.get("/_gate/start", "", direct).status == 404);
  BOOST_TEST(!contains(site.gate.get_log(), kStartSecret));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
