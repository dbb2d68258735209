#include "tests/support/account.h"

#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

constexpr const char* kAccountPath = "/_gate/account";
constexpr const char* kNewTokenPath = "/_gate/account/new-token";
constexpr const char* kNewPassword = "a brand new password";

std::string get_action_id(const std::string& action, const Response& page) {
  return extract_between(page.body, "name=\"" + action + "\" value=\"", "\"");
}

Fields make_password_form(const std::string& old_password, const std::string& new_password,
                          const std::string& repeated_password) {
  return {
      {"password", old_password}, {"new_password", new_password}, {"repeated", repeated_password}};
}

BOOST_AUTO_TEST_SUITE(account_page)

ON_EVERY_FRONTEND(user_lists_and_revokes_own_sessions) {
  const Site site(frontend);
  const auto log_in_with = [&](const std::string& browser) {
    return send_http_request({.method = "POST",
                              .url = site.get_url("/_gate/login"),
                              .headers = {"User-Agent: " + browser},
                              .body = form_encode({{"username", "ann"}, {"password", kPassword}}),
                              .source = "127.0.0.7"})
        .get_session_cookie();
  };
  const std::string xss_cookie = log_in_with("<script>\"{{user}}");
  const std::string bob = site.log_in("bob");
  Browser browser;
  const Response page = browser.log_in(site.get_url(kAccountPath), "ann", kPassword);
  BOOST_TEST(page.body_contains("&lt;script&gt;&quot;{{user}}"));
  BOOST_TEST(!page.body_contains("<script"));
  BOOST_TEST(page.body_contains("127.0.0.7"));
  BOOST_TEST(extract_all_between(page.body, "<li ", ">").size() == 2U);

  BOOST_TEST(site.post(kAccountPath, {{"end", get_action_id("end", page)}}, bob).status == 303);
  BOOST_TEST(
      site.post(kAccountPath, {{"everywhere", "1"}}, xss_cookie, {"Origin: https://other.test"})
          .status == 403);
  BOOST_TEST(site.get("/wiki/", xss_cookie).status == 200);
  BOOST_TEST(browser.submit(page, {{"end", get_action_id("end", page)}})
                 .body_contains("That session has ended"));
  BOOST_TEST(site.get("/wiki/", xss_cookie).status == 401);

  const std::string phone_cookie =
      log_in_with("Mozilla/5.0 (Android 14; Mobile) Gecko/130 Firefox/130.0");
  BOOST_TEST(browser.open(site.get_url(kAccountPath)).body_contains("Firefox · Android"));
  const std::string own_cookie = browser.get_session_cookie();
  BOOST_TEST(extract_heading(browser.submit(page, {{"everywhere", "1"}})) == "You are logged out");
  BOOST_TEST(browser.get_session_cookie() == "");
  BOOST_TEST(site.get("/wiki/", own_cookie).status == 401);
  BOOST_TEST(site.get("/wiki/", phone_cookie).status == 401);
  BOOST_TEST(site.get("/wiki/", bob).status == 200);
}

ON_EVERY_FRONTEND(page_renders_with_max_session_count) {
  Site site(frontend);
  const auto cookies = site.gate.create_sessions(std::vector<std::string>(100, "ann"));
  const Response page = site.get(kAccountPath, cookies.front());
  BOOST_TEST(page.body_contains("This browser"));
  BOOST_TEST(page.body_contains("Older sessions not shown: 50"));
  BOOST_TEST(page.body_contains("</html>"));
}

BOOST_AUTO_TEST_CASE(revocation_without_quorum_is_reported_as_unconfirmed) {
  Site site(Frontend::kNginx, {.node_count = 2});
  const auto cookies = site.gate.create_sessions({"ann", "ann"});
  const std::string other = get_action_id("end", site.get(kAccountPath, cookies.front()));
  site.nodes[1].kill();
  BOOST_TEST(site.post(kAccountPath, {{"end", other}}, cookies.front()).status == 503);
  const Response everywhere = site.post(kAccountPath, {{"everywhere", "1"}}, cookies.front());
  BOOST_TEST(extract_heading(everywhere) == "Logout unconfirmed");
  BOOST_TEST(everywhere.get_session_cookie().starts_with("sessiongate=logout."));
}

BOOST_AUTO_TEST_CASE(password_change_revokes_other_sessions_and_rotates_cookie) {
  Site site(Frontend::kNginx);
  site.gate.add_account("dee", {"--name", "Dee Vrbanxic"});
  const std::string other_cookie = site.log_in("dee");
  Browser browser;
  const Response form = browser.log_in(site.get_url("/_gate/account/password"), "dee", kPassword);
  const std::string copied_cookie = browser.get_session_cookie();
  const auto submit_form = [&](const Fields& fields) { return browser.submit(form, fields); };
  BOOST_TEST(submit_form(make_password_form("guess", kNewPassword, kNewPassword))
                 .body_contains("not your current"));
  BOOST_TEST(submit_form(make_password_form(kPassword, "short", "short"))
                 .body_contains("needs at least 8"));
  BOOST_TEST(submit_form(make_password_form(kPassword, "iloveyou", "iloveyou"))
                 .body_contains("a common one"));
  BOOST_TEST(submit_form(make_password_form(kPassword, "vrbanxic1", "vrbanxic1"))
                 .body_contains("close to your name"));
  BOOST_TEST(
      submit_form(make_password_form(kPassword, kNewPassword, "a typo")).body_contains("differ"));
  BOOST_TEST(site.get("/wiki/", other_cookie).status == 200);

  BOOST_TEST(submit_form(make_password_form(kPassword, kNewPassword, kNewPassword))
                 .body_contains("password is changed"));
  BOOST_TEST(site.get("/wiki/", other_cookie).status == 401);
  BOOST_TEST(site.get("/wiki/", copied_cookie).status == 401);
  BOOST_TEST(site.get("/wiki/", browser.get_session_cookie()).status == 200);
  BOOST_TEST(Browser().log_in(site.get_url("/wiki/"), "dee", kPassword).status == 401);
  BOOST_TEST(Browser().log_in(site.get_url("/wiki/"), "dee", kNewPassword).status == 200);

  BOOST_TEST(Browser()
                 .log_in(site.get_url("/_gate/account/password"), "ann", kPassword)
                 .body_contains("kept elsewhere"));
}

BOOST_AUTO_TEST_CASE(sensitive_changes_require_recent_authentication_of_same_session) {
  Site site(Frontend::kNginx);
  const Response login =
      site.post("/_gate/login", {{"username", "ann"}, {"password", kPassword}, {"remember", "1"}});
  const std::string recent_auth_cookie =
      "; sessiongate-fresh=" + extract_between(login.get_header("Set-Cookie"), "-fresh=", ";");
  const Fields token = {{"app", "wiki"}, {"days", "7"}};
  BOOST_TEST(
      site.post(kNewTokenPath, token, login.get_session_cookie() + recent_auth_cookie).status ==
      200);

  for (const std::string& stale :
       {login.get_session_cookie(), site.gate.create_session("ann") + recent_auth_cookie}) {
    for (const std::string page :
         {kNewTokenPath, "/_gate/account/password", "/_gate/account/second-factor"}) {
      BOOST_TEST(site.post(page, token, stale).get_header("Location") ==
                 "/_gate/login?again=confirm&next=" + page);
      BOOST_TEST(site.get(page, stale).status == 401);
    }
  }
  const Response confirm = site.get("/_gate/login?again=confirm", login.get_session_cookie());
  BOOST_TEST(confirm.body_contains("value=\"ann\""));
  BOOST_TEST(confirm.body_contains(" checked"));
}

BOOST_AUTO_TEST_CASE(recent_authentication_expires_server_side) {
  const Site site(Frontend::kNginx, {.gate = {.tables = "[login]\nfresh_for = \"1s\""}});
  const Response login = site.post("/_gate/login", {{"username", "ann"}, {"password", kPassword}});
  const std::string cookies = login.get_session_cookie() + "; sessiongate-fresh=" +
                              extract_between(login.get_header("Set-Cookie"), "-fresh=", ";");
  BOOST_TEST(wait_until([&] { return site.get(kNewTokenPath, cookies).status == 401; }));
  BOOST_TEST(site.get(kAccountPath, cookies).status == 200);
}

BOOST_AUTO_TEST_CASE(token_is_shown_once_and_only_owner_can_revoke_it) {
  const Site site(Frontend::kNginx);
  Browser browser;
  const Response form = browser.log_in(site.get_url(kNewTokenPath), "bob", kPassword);
  BOOST_TEST(form.body_contains(">wiki<"));
  BOOST_TEST(!form.body_contains("staff"));
  BOOST_TEST(browser.submit(form, {{"app", "staff"}, {"days", "7"}}).status == 403);
  BOOST_TEST(browser.submit(form, {{"app", "wiki"}, {"days", "99999"}}).status == 403);
  BOOST_TEST(browser.submit(form, {{"app", "wiki"}, {"days", "7"}, {"label", "a\nb"}}).status ==
             400);

  const Response created =
      browser.submit(form, {{"app", "wiki"}, {"days", "7"}, {"label", "<b>git"}});
  const std::string token = extract_between(created.body, "id=\"token\">", "<");
  const auto get_with_token = [&](const char* path) {
    return site.get(path, "", {"Authorization: Bearer " + token});
  };
  BOOST_TEST(get_with_token("/wiki/").parse_echo().get_header("Remote-User") == "bob");
  BOOST_TEST(get_with_token(kAccountPath).status == 401);
  const Response page = browser.open(site.get_url(kAccountPath));
  BOOST_TEST(page.body_contains("&lt;b&gt;git"));
  BOOST_TEST(!page.body_contains(token));

  const Fields revoke = {{"revoke", get_action_id("revoke", page)}};
  BOOST_TEST(site.post(kAccountPath, revoke, site.log_in("ann")).status == 303);
  BOOST_TEST(get_with_token("/wiki/").status == 200);
  BOOST_TEST(browser.submit(page, revoke).body_contains("That token is revoked"));
  BOOST_TEST(get_with_token("/wiki/").status == 401);
  BOOST_TEST(!contains(site.gate.get_log(), token));
}

BOOST_AUTO_TEST_CASE(own_tokens_false_disables_token_page) {
  const Site site(Frontend::kNginx, {.gate = {.tables = "[login]\nown_tokens = false"}});
  Browser browser;
  BOOST_TEST(
      !browser.log_in(site.get_url(kAccountPath), "ann", kPassword).body_contains(kNewTokenPath));
  BOOST_TEST(browser.post(site.get_url(kNewTokenPath), {{"app", "wiki"}, {"days", "7"}}).status ==
             403);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
