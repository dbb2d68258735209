#include <future>

#include "sessiongate/store.h"
#include "tests/support/account.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

constexpr const char* kFactorPage = "/_gate/account/second-factor";
constexpr const char* kVaultApp = "[app.vault]\nallow = [\"*\"]\nsecond_factor = true\n";
const Fields kAnnCredentials = {{"username", "ann"}, {"password", kPassword}};

Fields operator+(Fields fields, const Fields& more) {
  fields.insert(fields.end(), more.begin(), more.end());
  return fields;
}

// /vault/ needs a second factor.
struct VaultSite : Site {
  explicit VaultSite(Frontend frontend = Frontend::kNginx)
      : Site(frontend,
             {.gate = {.tables = kVaultApp}, .web = {.locations = {{"/vault/", "vault"}}}}) {}

  Authenticator enroll_ann(Browser& browser) const {
    return enrol_totp(browser, browser.log_in(get_url(kFactorPage), "ann", kPassword));
  }
  [[nodiscard]] Authenticator enroll_ann() const {
    Browser browser;
    return enroll_ann(browser);
  }
};

BOOST_AUTO_TEST_SUITE(second_factor_pages)

ON_EVERY_FRONTEND(app_requiring_second_factor_triggers_enrollment) {
  const VaultSite site(frontend);
  Browser browser;
  const std::string requested_url = site.get_url("/vault/find?q=a%26b");
  const Response form = browser.log_in(requested_url, "ann", kPassword);
  BOOST_TEST(extract_heading(form) == "Set up a second factor");
  const std::string old_cookie = browser.get_session_cookie();
  BOOST_TEST(site.get("/vault/", old_cookie).status == 401);
  BOOST_TEST(site.get("/wiki/", old_cookie).status == 200);

  const std::string key = extract_between(form.body, "id=\"key\">", "<");
  const Response retry_form = browser.submit(form, {{"code", "12345"}});
  BOOST_TEST(retry_form.status == 400);
  BOOST_TEST(retry_form.body_contains(key));

  const Response codes =
      browser.submit(retry_form, {{"code", Authenticator(key).generate_next_code()}});
  BOOST_TEST(extract_all_between(codes.body, "<li><code>", "<").size() == 10U);
  const Response page =
      browser.open(site.get_url(extract_between(codes.body, "button\" href=\"", "\"")));
  BOOST_TEST(page.url == requested_url);
  BOOST_TEST(page.parse_echo().get_header("Remote-User") == "ann");
  BOOST_TEST(site.get("/wiki/", old_cookie).status == 401);
  BOOST_TEST(!browser.open(site.get_url(kFactorPage))
                  .body_contains(extract_between(codes.body, "<li><code>", "<")));
}

ON_EVERY_FRONTEND(step_up_rotates_cookie_and_keeps_remember_me) {
  const VaultSite site(frontend);
  Browser laptop;
  laptop.post(site.get_url("/_gate/login"), kAnnCredentials + Fields{{"remember", "1"}});
  const std::string old_cookie = laptop.get_session_cookie();
  Authenticator authenticator = site.enroll_ann();

  const Response form = laptop.open(site.get_url("/vault/x"));
  BOOST_TEST(laptop.submit(form, {{"code", "12345"}}).status == 401);
  BOOST_TEST(site.get("/wiki/", old_cookie).status == 200);

  const Response step_up =
      site.post("/_gate/second-factor",
                {{"code", authenticator.generate_next_code()}, {"next", "/vault/x"}}, old_cookie);
  BOOST_TEST(step_up.get_header("Location") == "/vault/x");
  BOOST_TEST(contains(step_up.get_session_set_cookie(), "Max-Age=2592000"));
  BOOST_TEST(site.get("/vault/x", step_up.get_session_cookie()).status == 200);
  BOOST_TEST(site.get("/wiki/", old_cookie).status == 401);
  // The request had no proof of recent authentication, and a code alone does not provide one.
  BOOST_TEST(!contains(step_up.get_header("Set-Cookie"), "-fresh="));
}

BOOST_AUTO_TEST_CASE(step_up_keeps_session_data) {
  const VaultSite site;
  const Store store = Store::open(site.gate.get_config_path());
  const std::string old_cookie = site.log_in("ann");
  std::ignore = store.set(std::get<Session>(store.check(old_cookie)), "basket", "3 pears");
  const Response step_up = site.post(
      "/_gate/second-factor", {{"code", site.enroll_ann().generate_next_code()}}, old_cookie);
  const auto new_session = std::get<Session>(store.check(step_up.get_session_cookie()));
  BOOST_TEST(new_session.second_factor());
  BOOST_TEST(std::get<std::string>(store.get(new_session, "basket")) == "3 pears");
}

BOOST_AUTO_TEST_CASE(step_up_does_not_extend_absolute_expiry) {
  Site site(Frontend::kNginx, {.gate = {.session = "idle_timeout = '1h'\nmax_lifetime = '1h'"}});
  const std::string old_cookie = site.log_in("ann");
  Browser browser;
  Authenticator authenticator =
      enrol_totp(browser, browser.log_in(site.get_url(kFactorPage), "ann", kPassword));
  GateConfig config = site.gate.get_config();
  config.session = "idle_timeout = '9h'\nmax_lifetime = '9h'";
  site.gate.reload(config);

  const Response step_up =
      site.post("/_gate/second-factor", {{"code", authenticator.generate_next_code()}}, old_cookie);
  const Store store = Store::open(site.gate.get_config_path());
  const auto new_session = std::get<Session>(store.check(step_up.get_session_cookie()));
  BOOST_CHECK(new_session.expires() <= std::chrono::system_clock::now() + std::chrono::hours(1));
}

BOOST_AUTO_TEST_CASE(concurrent_logout_everywhere_revokes_stepped_up_session) {
  VaultSite site;
  for (const std::string& code : site.enroll_ann().recovery_codes) {
    const auto cookies = site.gate.create_sessions({"ann", "ann"});
    auto stepped_up = std::async(std::launch::async, [&] {
      return site.gate.post("/_gate/second-factor", {{"code", code}}, cookies.at(0));
    });
    BOOST_TEST(site.post("/_gate/account", {{"everywhere", "1"}}, cookies.at(1)).status == 303);
    BOOST_TEST(site.get("/wiki/", stepped_up.get().get_session_cookie()).status == 401);
    BOOST_TEST(site.get("/wiki/", cookies.at(0)).status == 401);
  }
}

BOOST_AUTO_TEST_CASE(enrolled_user_gets_no_session_before_valid_code) {
  const VaultSite site;
  Authenticator authenticator = site.enroll_ann();
  Browser browser;
  const Response form = browser.submit(browser.open(site.get_url("/vault/")),
                                       kAnnCredentials + Fields{{"remember", "1"}});
  BOOST_TEST(extract_heading(form) == "Enter your code");
  const Response retry_form = browser.submit(form, {{"code", "12345"}});
  BOOST_TEST(retry_form.status == 401);
  BOOST_TEST(browser.get_session_cookie() == "");

  const std::string code = authenticator.generate_next_code();
  BOOST_TEST(site.post("/_gate/login/code", {{"ticket", "made-up"}, {"code", code}}).status == 401);
  const Response page =
      browser.submit(retry_form, {{"code", code.substr(0, 3) + " " + code.substr(3)}});
  BOOST_TEST(page.parse_echo().get_header("Remote-User") == "ann");
  BOOST_TEST(browser.open(site.get_url("/_gate/account")).body_contains("Remembered"));

  const auto sibling = site.gate.start_peer();
  BOOST_TEST(sibling->post("/_gate/login", kAnnCredentials + Fields{{"code", code}}).status == 401);
}

BOOST_AUTO_TEST_CASE(code_attempts_are_throttled_across_gates_and_recovery_code_works_once) {
  const VaultSite site;
  const auto sibling = site.gate.start_peer();
  Authenticator authenticator = site.enroll_ann();
  const auto log_in = [&](const Fields& code) {
    return site.post("/_gate/login", kAnnCredentials + code, "", {kAcceptJson});
  };
  BOOST_TEST(log_in({}).status == 401);
  BOOST_TEST(log_in({}).body_contains("code_needed"));
  const std::string valid_code = authenticator.generate_next_code();
  for (int attempt = 0; attempt < 5; ++attempt) {
    BOOST_TEST(sibling->post("/_gate/login", kAnnCredentials + Fields{{"code", "12345"}}).status ==
               401);
  }
  const Response throttled = log_in({{"code", valid_code}});
  BOOST_TEST(throttled.status == 429);
  BOOST_TEST(throttled.get_header("Retry-After") != "");

  const Fields recovery = {{"code", authenticator.recovery_codes.at(0)}};
  BOOST_TEST(site.get("/vault/", log_in(recovery).get_session_cookie()).status == 200);
  BOOST_TEST(log_in(recovery).status == 401);
  BOOST_TEST(!contains(site.gate.get_log(), authenticator.recovery_codes.at(0)));
}

BOOST_AUTO_TEST_CASE(password_only_session_cannot_change_factor_or_access_app) {
  const VaultSite site;
  const Fields token_for_vault = {{"app", "vault"}, {"days", "7"}};
  Browser attacker;
  const Response attacker_enrollment = attacker.log_in(site.get_url(kFactorPage), "ann", kPassword);
  BOOST_TEST(attacker.post(site.get_url("/_gate/account/new-token"), token_for_vault).status ==
             403);
  Browser ann;
  Authenticator authenticator = site.enroll_ann(ann);

  Authenticator attacker_authenticator(
      extract_between(attacker_enrollment.body, "id=\"key\">", "<"));
  for (const Response& page :
       {attacker.submit(attacker_enrollment,
                        {{"code", attacker_authenticator.generate_next_code()}}),
        attacker.post(site.get_url(kFactorPage), {{"action", "remove"}}),
        attacker.post(site.get_url(kFactorPage), {{"action", "renew"}}),
        attacker.post(site.get_url("/_gate/account/new-token"), token_for_vault),
        attacker.open(site.get_url("/_gate/account/password")),
        attacker.open(site.get_url("/vault/"))}) {
    BOOST_TEST(extract_heading(page) == "Enter your code");
  }
  BOOST_TEST(site.post("/_gate/login",
                       kAnnCredentials + Fields{{"code", authenticator.generate_next_code()}})
                 .status == 303);

  const Response created = ann.post(site.get_url("/_gate/account/new-token"), token_for_vault);
  const std::string token = extract_between(created.body, "id=\"token\">", "<");
  BOOST_TEST(site.get("/vault/", "", {"Authorization: Bearer " + token}).status == 200);
}

BOOST_AUTO_TEST_CASE(pending_login_fails_after_password_change_or_disable) {
  VaultSite site;
  site.gate.add_account("dee");
  Browser browser;
  const Authenticator authenticator =
      enrol_totp(browser, browser.log_in(site.get_url(kFactorPage), "dee", kPassword));
  Browser attacker;
  const Response form = attacker.log_in(site.get_url("/wiki/"), "dee", kPassword);
  site.gate.run_command_checked({"user", "passwd", "dee", "--password-stdin"},
                                "another long password");
  attacker.submit(form, {{"code", authenticator.recovery_codes.at(0)}});
  BOOST_TEST(attacker.get_session_cookie() == "");

  // A login that fails at the code step keeps the browser's existing session.
  const std::string existing_cookie = site.log_in("bob");
  const Fields stale_form = {
      {"ticket", extract_between(form.body, "name=\"ticket\" value=\"", "\"")},
      {"code", authenticator.recovery_codes.at(2)}};
  BOOST_TEST(site.post("/_gate/login/code", stale_form, existing_cookie).status == 503);
  BOOST_TEST(site.get("/wiki/", existing_cookie).status == 200);

  const Response next_form =
      attacker.log_in(site.get_url("/wiki/"), "dee", "another long password");
  site.gate.run_command_checked({"user", "disable", "dee"});
  BOOST_TEST(attacker.submit(next_form, {{"code", authenticator.recovery_codes.at(1)}}).status ==
             401);
  BOOST_TEST(attacker.get_session_cookie() == "");
}

BOOST_AUTO_TEST_CASE(user_renews_recovery_codes_and_removes_factor) {
  const VaultSite site;
  Browser browser;
  const Authenticator authenticator = site.enroll_ann(browser);
  const auto log_in = [&](const std::string& code) {
    return site.post("/_gate/login", kAnnCredentials + Fields{{"code", code}});
  };
  const Response renewed = browser.post(site.get_url(kFactorPage), {{"action", "renew"}});
  BOOST_TEST(log_in(authenticator.recovery_codes.at(0)).status == 401);
  const std::string other_cookie =
      log_in(extract_between(renewed.body, "<li><code>", "<")).get_session_cookie();
  BOOST_TEST(site.get("/vault/", other_cookie).status == 200);

  BOOST_TEST(
      browser.post(site.get_url(kFactorPage), {{"action", "remove"}}).body_contains("is removed"));
  BOOST_TEST(site.get("/wiki/", other_cookie).status == 401);
  BOOST_TEST(site.get("/wiki/", browser.get_session_cookie()).status == 200);
  BOOST_TEST(extract_heading(browser.open(site.get_url("/vault/"))) == "Set up a second factor");
  BOOST_TEST(site.get("/wiki/", site.log_in("ann")).status == 200);
}

BOOST_AUTO_TEST_CASE(cross_domain_step_up_runs_at_portal_and_keeps_one_session) {
  VaultSite site;
  const std::string other = site.web.get_url("", "other.test");
  GateConfig config = site.gate.get_config();
  config.tables += "[login]\nhome = \"" + site.get_url("") + "\"\nsites = [\"" + other + "\"]";
  site.gate.configure(config);
  site.gate.stop();
  site.gate.start();
  Browser browser;
  browser.log_in(other + "/wiki/", "ann", kPassword);
  Authenticator authenticator = site.enroll_ann();

  const Response form = browser.open(other + "/vault/x?a=b");
  BOOST_TEST(form.url.starts_with(site.get_url("/_gate/second-factor")));
  const Response page = browser.submit(form, {{"code", authenticator.generate_next_code()}});
  BOOST_TEST(page.url == other + "/vault/x?a=b");
  BOOST_TEST(page.parse_echo().get_header("Remote-User") == "ann");
  BOOST_TEST(browser.send({.url = site.get_url("/vault/")}).status == 200);
  BOOST_TEST(browser.open(other + "/_gate/account").url == site.get_url("/_gate/account"));

  browser.post(other + "/_gate/logout", {});
  BOOST_TEST(browser.send({.url = site.get_url("/wiki/")}).status == 401);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
