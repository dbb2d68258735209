#include <fmt/core.h>
#include <sys/stat.h>

#include <future>

#include "tests/e2e/provider_site.h"
#include "tests/support/account.h"
#include "tests/support/chromium.h"
#include "tests/support/gate_logins.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

BOOST_AUTO_TEST_SUITE(oidc_login)

ON_EVERY_FRONTEND(login_maps_claims_to_identity) {
  const ProviderSite corp(std::string(kAllowAll) + "label = \"Corp <ID>\"\ngroups = [\"sta*\"]",
                          frontend);
  corp.provider.set_user(R"({"sub": "dee", "email": "Dee@corp.test", "email_verified": true,
      "name": "Zoë Тест", "groups": ["staff", "ops", "stars,ops"]})");
  Browser browser;
  const std::string requested_url = corp.site.get_url("/staff/find?q=a%26b&next=x");
  const Response login = browser.open(requested_url);
  BOOST_TEST(login.body_contains("Sign in with Corp &lt;ID&gt;"));

  const Response form =
      browser.open(corp.site.get_url(extract_between(login.body, "provider\" href=\"", "\"")));
  const Response page = browser.submit(form, {{"login", "dee"}, {"password", "any"}});
  BOOST_TEST(page.url == requested_url);
  BOOST_TEST(get_remote_user(page) == "dee@corp.test");
  BOOST_TEST(page.parse_echo().get_header("Remote-Name") == "Zoë Тест");
  BOOST_TEST(page.parse_echo().get_header("Remote-Email") == "Dee@corp.test");
  BOOST_TEST(page.parse_echo().get_header("Remote-Groups") == "staff,stars%2Cops");
  BOOST_TEST(page.parse_echo().get_header("Cookie") == "");
}

BOOST_AUTO_TEST_CASE(chromium_sends_state_cookie_on_cross_site_callback) {
  const ProviderSite corp;
  Chromium browser;
  browser.open(corp.site.get_url("/wiki/"));
  browser.click_and_wait("a.provider");
  browser.type_text("[name=login]", "dee");
  browser.type_text("[name=password]", "any");
  browser.click_and_wait("[type=submit]");
  BOOST_TEST(Message::parse(browser.get_text()).get_header("Remote-User") == "dee@corp.test");
}

BOOST_AUTO_TEST_CASE(all_sites_use_redirect_uri_of_portal) {
  ProviderSite corp;
  const std::string other = corp.site.web.get_url("", "other.test");
  GateConfig config = corp.site.gate.get_config();
  config.cookie += "\ndomain = \"example.test\"";
  corp.site.gate.configure(config);
  corp.configure(fmt::format("{}[login]\nhome = \"{}\"\nsites = \"{}\"", kAllowAll,
                             corp.site.get_url(""), other));
  for (const std::string& site : {corp.site.web.get_url("", "wiki.example.test"), other}) {
    Browser browser;
    const Response form = browser.open(site + "/_gate/oidc/corp?next=/wiki/x");
    const Response page = browser.submit(form, {{"login", "dee"}, {"password", "any"}});
    BOOST_TEST(page.url == site + "/wiki/x");
    BOOST_TEST(get_remote_user(page) == "dee@corp.test");
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(oidc_trust)

BOOST_AUTO_TEST_CASE(callback_is_single_use_and_bound_to_browser) {
  const ProviderSite corp;
  Browser browser;
  corp.sign_in(browser);
  const std::string first_tab = corp.get_callback_url(browser, "?next=/wiki/one");
  const std::string second_tab = corp.get_callback_url(browser, "?next=/wiki/two");

  Browser victim;
  BOOST_TEST(victim.open(first_tab).status == 400);
  victim.open(corp.site.get_url("/_gate/oidc/corp"));
  BOOST_TEST(victim.open(first_tab).status == 400);
  BOOST_TEST(victim.get_session_cookie() == "");
  BOOST_TEST(browser.open(replace_all(first_tab, "state=", "state=A")).status == 400);
  BOOST_TEST(browser.open(replace_all(first_tab, "iss=", "iss=x")).status == 403);

  BOOST_TEST(browser.open(second_tab).url == corp.site.get_url("/wiki/two"));
  BOOST_TEST(browser.open(first_tab).url == corp.site.get_url("/wiki/one"));
  BOOST_TEST(browser.open(first_tab).status == 403);

  const std::string stolen_code = extract_between(corp.get_callback_url(browser), "code=", "&");
  const std::string own_callback = corp.get_callback_url(browser);
  BOOST_TEST(
      browser
          .open(replace_all(own_callback, extract_between(own_callback, "code=", "&"), stolen_code))
          .status == 403);
  BOOST_TEST(browser.open(own_callback + "&error=access_denied").body_contains("cancelled"));
  BOOST_TEST(!contains(corp.site.gate.get_log(), stolen_code));
}

BOOST_AUTO_TEST_CASE(invalid_id_token_is_rejected) {
  const ProviderSite corp;
  Browser browser;
  corp.sign_in(browser);
  const auto get_callback_status = [&](const char* changes) {
    corp.provider.set_tampering(changes);
    return browser.send({.url = corp.get_callback_url(browser)}).status;
  };
  for (const char* valid : {R"({"header": {"alg": "RS512"}})", R"({"header": {"alg": "PS256"}})",
                            R"({"header": {"alg": "ES256", "kid": null}})",
                            R"({"claims": {"aud": ["other", "gate"], "azp": "gate"}})"}) {
    BOOST_TEST(get_callback_status(valid) == 303, valid);
  }
  for (const char* invalid : {R"({"header": {"alg": "none"}})",
                              R"({"header": {"alg": "HS256"}})",
                              R"({"header": {"alg": "ES256", "kid": null}, "key": "unpublished"})",
                              R"({"header": {"kid": "unknown"}})",
                              R"({"header": {"crit": ["b64"]}})",
                              R"({"claims": {"iss": "https://other.test"}})",
                              R"({"claims": {"aud": "other"}})",
                              R"({"claims": {"aud": ["other", "gate"]}})",
                              R"({"claims": {"azp": "other"}})",
                              R"({"claims": {"nonce": "other"}})",
                              R"({"claims": {"nonce": null}})",
                              R"({"claims": {"sub": null}})",
                              R"({"claims": {"exp": 1000000000}})",
                              R"({"claims": {"exp": null}})",
                              R"({"claims": {"exp": "9999999999"}})",
                              R"({"claims": {"iat": null}})",
                              R"({"claims": {"nbf": 9999999999}})",
                              R"({"userinfo": {"sub": "other"}})",
                              R"({"claims": {"email": "boss@corp.test"}})",
                              R"({"userinfo": {"name": "a\r\nRemote-User: root"}})"}) {
    BOOST_TEST(get_callback_status(invalid) == 403, invalid);
  }
}

BOOST_AUTO_TEST_CASE(provider_cannot_assign_name_of_another_user) {
  ProviderSite corp;
  corp.provider.set_user(R"({"sub": "eve", "email": "eve@corp.test", "email_verified": false})");
  BOOST_TEST(corp.sign_in("eve").status == 403);
  BOOST_TEST(corp.wait_for_log("has not verified"));

  BOOST_TEST(get_remote_user(corp.sign_in()) == "dee@corp.test");
  corp.provider.set_user(R"({"sub": "eve", "email": "dee@corp.test", "email_verified": true})");
  BOOST_TEST(corp.sign_in("eve").status == 403);

  const std::string by_name = std::string(kAllowAll) + "user_claim = \"preferred_username\"\n";
  corp.provider.set_user(R"({"sub": "eve", "preferred_username": "ann", "groups": ["staff"],
                             "email": "ann@corp.test"})");
  corp.configure(by_name);
  const Message app_request = corp.sign_in("eve").parse_echo();
  BOOST_TEST(app_request.get_header("Remote-User") == "ann@corp");
  BOOST_TEST(app_request.get_header("Remote-Groups") == "");
  BOOST_TEST(app_request.get_header("Remote-Email") == "");
  corp.configure(by_name + "user_suffix = \"\"");
  BOOST_TEST(corp.sign_in("eve").status == 403);
}

BOOST_AUTO_TEST_CASE(settings_control_access_groups_and_attributes) {
  ProviderSite corp(R"(allow = ["*@corp.test", "@corp-guests"]
                       groups_claim = "realm.roles"
                       groups = ["*"]
                       group_prefix = "corp-"
                       trust_email = true
                       attributes = ["department"]
                       [login]
                       passwords = false
                       [app.hr]
                       allow = ["*"]
                       pass_attributes = ["department"])");
  corp.provider.set_user(R"({"sub": "eve", "email": "eve@other.test"})");
  BOOST_TEST(corp.sign_in("eve").status == 403);
  corp.provider.set_user(
      R"({"sub": "eve", "email": "eve@other.test", "realm": {"roles": "guests"}, "department": "Tax"})");
  Browser eve;
  BOOST_TEST(corp.sign_in(eve, "eve").parse_echo().get_header("Remote-Groups") == "corp-guests");
  const Response response = corp.site.gate.authorize("hr", eve.get_session_cookie());
  BOOST_TEST(
      std::ranges::any_of(response.headers, [](auto& line) { return line.second == "Tax"; }));

  corp.site.gate.run_command_checked({"user", "disable", "eve@other.test"});
  BOOST_TEST(corp.site.get("/wiki/", eve.get_session_cookie()).status == 401);
  BOOST_TEST(corp.sign_in("eve").status == 403);

  BOOST_TEST(!corp.site.get("/_gate/login").body_contains("type=\"password\""));
  BOOST_TEST(
      corp.site.post("/_gate/login", {{"username", "ann"}, {"password", kPassword}}).status == 403);
}

BOOST_AUTO_TEST_CASE(redirect_target_too_long_for_state_is_truncated) {
  const ProviderSite corp;
  Browser browser;
  corp.sign_in(browser);
  const std::string filler(1400, 'a');
  for (const auto& [requested_url, expected_url] : Fields{{"/wiki/?" + filler, "/wiki/?" + filler},
                                                          {"/wiki/?" + filler + filler, "/wiki/"},
                                                          {"/wiki/" + filler + filler, "/"}}) {
    const std::string callback =
        corp.get_callback_url(browser, "?next=" + url_encode(requested_url));
    BOOST_TEST(browser.send({.url = callback}).get_header("Location") == expected_url);
  }
}

BOOST_AUTO_TEST_CASE(old_provider_session_is_not_recent_authentication) {
  const ProviderSite corp(std::string(kAllowAll) + "second_factor_amr = [\"mfa\"]");
  const std::string factor_page = corp.site.get_url("/_gate/account/second-factor");
  Browser browser;
  corp.provider.set_tampering(R"({"claims": {"auth_time": 1000000000}})");
  corp.sign_in(browser);
  const Response confirm = browser.open(factor_page);
  BOOST_TEST(extract_heading(confirm) == "Confirm it is you");
  BOOST_TEST(!confirm.body_contains("type=\"password\""));

  const auto confirm_at_provider = [&] {
    const std::string link =
        replace_all(extract_between(confirm.body, "provider\" href=\"", "\""), "&amp;", "&");
    return browser.submit(browser.open(corp.site.get_url(link)),
                          {{"login", "dee"}, {"password", "any"}});
  };
  BOOST_TEST(confirm_at_provider().status == 403);
  corp.provider.set_tampering("{}");
  Authenticator authenticator = enrol_totp(browser, confirm_at_provider());
  BOOST_TEST(browser.open(corp.site.get_url("/_gate/account/new-token")).status == 403);

  Browser laptop;
  const Response code = corp.sign_in(laptop);
  BOOST_TEST(laptop.get_session_cookie() == "");
  BOOST_TEST(get_remote_user(laptop.submit(code, {{"code", authenticator.generate_next_code()}})) ==
             "dee@corp.test");
  corp.provider.set_tampering(R"({"claims": {"amr": ["pwd", "mfa"]}})");
  BOOST_TEST(get_remote_user(corp.sign_in()) == "dee@corp.test");
}

BOOST_AUTO_TEST_CASE(missing_auth_time_is_recent_only_with_trust_prompt) {
  ProviderSite corp;
  corp.provider.set_tampering(R"({"claims": {"auth_time": null}})");
  const std::string factor_page = "/_gate/account/second-factor";
  Browser browser;
  const auto log_in_again = [&](const std::string& again) {
    const std::string page = "/_gate/oidc/corp?again=" + again + "&next=" + factor_page;
    return browser.submit(browser.open(corp.site.get_url(page)),
                          {{"login", "dee"}, {"password", "any"}});
  };
  BOOST_TEST(extract_heading(log_in_again("1")) == "Confirm it is you");
  BOOST_TEST(log_in_again("confirm").status == 403);
  BOOST_TEST(corp.wait_for_log("see trust_prompt"));

  corp.configure(std::string(kAllowAll) + "trust_prompt = true");
  BOOST_TEST(extract_heading(log_in_again("confirm")) == "Set up a second factor");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(oidc_outage)

BOOST_AUTO_TEST_CASE(provider_outage_keeps_sessions_and_new_keys_are_loaded) {
  ProviderSite corp;
  Browser browser;
  corp.sign_in(browser);
  const std::string callback = corp.get_callback_url(browser);
  corp.provider.get_process().stop(SIGKILL);
  const Response failure = browser.open(callback);
  BOOST_TEST(failure.status == 503);
  BOOST_TEST(failure.body_contains("Try again later"));
  BOOST_TEST(get_remote_user(browser.open(corp.site.get_url("/wiki/"))) == "dee@corp.test");

  corp.start_provider();
  BOOST_TEST(get_remote_user(corp.sign_in()) == "dee@corp.test");

  corp.provider.get_process().pause();
  corp.configure(kAllowAll, "1s");
  BOOST_TEST(corp.site.get("/_gate/oidc/corp").status == 503);
  BOOST_TEST(browser.open(callback).status == 503);
  BOOST_TEST(corp.wait_for_log("timed out"));
}

BOOST_AUTO_TEST_CASE(hung_provider_does_not_block_other_logins) {
  const std::string address = make_loopback_address(allocate_port());
  std::optional<UniqueFd> hung = listen_on(address);
  const ProviderSite corp(kAllowAll + format_oidc_section("slow", "http://" + address,
                                                          "allow = \"*\"\ntimeout = \"55s\""));
  std::vector<std::future<Response>> pending_logins(24);
  for (auto& pending_login : pending_logins) {
    pending_login =
        std::async(std::launch::async, [&] { return corp.site.get("/_gate/oidc/slow"); });
  }
  BOOST_TEST_REQUIRE(corp.wait_for_log("too many logins wait"));
  BOOST_TEST(corp.site.get("/wiki/", corp.site.log_in("ann")).status == 200);
  BOOST_TEST(get_remote_user(corp.sign_in()) == "dee@corp.test");
  BOOST_TEST(!contains(corp.site.gate.get_log(), "timed out"));

  Browser browser;
  corp.sign_in(browser);
  BOOST_TEST(browser.open(replace_all(corp.get_callback_url(browser), "/corp/", "/slow/")).status ==
             400);
  hung.reset();
  for (auto& pending_login : pending_logins) BOOST_TEST(pending_login.get().status == 503);
}

BOOST_AUTO_TEST_CASE(provider_requires_valid_certificate_and_discovery_document) {
  ProviderSite corp(kAllowAll, Frontend::kNginx, true);
  BOOST_TEST(corp.site.get("/_gate/oidc/corp").status == 503);
  BOOST_TEST(contains(corp.site.gate.run_command({"check"}).errors, "certificate"));

  corp.configure(
      fmt::format("{}ca_file = \"{}\"", kAllowAll, corp.provider.get_certificate_path()));
  const Fields faults = {
      {R"({"issuer": "https://other.test"})", "issuer must be exactly that"},
      {R"({"token_endpoint": null})", "no https:// address as its token_endpoint"},
      {R"({"authorization_endpoint": "http://other.test/"})", "as its authorization_endpoint"},
      {R"({"padding": ")" + std::string(1 << 20, 'x') + "\"}", "over 1 MiB"}};
  for (const auto& [changes, message] : faults) {
    corp.provider.set_tampering("{\"discovery\": " + changes + "}");
    BOOST_TEST(contains(corp.site.gate.run_command({"check"}).errors, message), message);
  }
  corp.provider.set_tampering("{}");
  BOOST_TEST(corp.site.gate.run_command({"check"}).status == 0);
  BOOST_TEST(get_remote_user(corp.sign_in()) == "dee@corp.test");
}

BOOST_AUTO_TEST_CASE(insecure_provider_section_is_rejected) {
  const Cluster nodes(1);
  const Gate gate({.servers = nodes.get_addresses(),
                   .tables = format_oidc_section("corp", "http://id.test", "")});
  const ProcessResult check = gate.run_command({"check"});
  BOOST_TEST(check.status == 2);
  BOOST_TEST(contains(check.errors, "oidc.corp.issuer must start with https://"));
  BOOST_TEST(contains(check.errors, "oidc.corp.allow is missing"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
