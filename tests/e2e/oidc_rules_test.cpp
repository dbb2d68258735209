// What the groups and names from an OpenID Connect provider match in rules.

#include <fmt/core.h>
#include <sys/stat.h>

#include "tests/e2e/provider_site.h"
#include "tests/support/account.h"
#include "tests/support/gate_logins.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

BOOST_AUTO_TEST_SUITE(oidc_groups)

constexpr const char* kGroupApps = R"(
[app.no-interns]
allow = ["*"]
deny = ["@interns"]
[app.no-staff]
allow = ["*"]
deny = ["@staff"]
[app.no-staff-path]
allow = ["*"]
deny = ["@/staff"]
[app.interns]
allow = ["@interns"]
)";

// Logs in dee with the additional ID token `claims`, which are JSON object members. Returns the
// space-separated apps that allow the session.
std::string list_allowed_apps(const ProviderSite& corp, const std::string& claims) {
  corp.provider.set_tampering("{\"claims\": {" + claims + "}}");
  Browser browser;
  if (corp.sign_in(browser).status != 200) return "login failed";
  std::vector<std::string> apps = {"no-interns", "no-staff", "no-staff-path", "interns", "staff"};
  std::erase_if(apps, [&](const std::string& app) {
    return !is_cookie_accepted(corp.site.gate, browser.get_session_cookie(), app);
  });
  return join(apps, " ");
}

BOOST_AUTO_TEST_CASE(qualified_and_filtered_groups_match_deny_but_not_allow) {
  ProviderSite corp(fmt::format("{}groups = ['*']{}", kAllowAll, kGroupApps));
  for (const auto& [claims, expected] :
       Fields{{R"("groups": ["/staff/interns"])", ""},
              {R"("groups": ["/interns"])", "no-staff no-staff-path"},
              {R"("groups": ["staff/ops"])", "no-interns no-staff-path"},
              {R"("groups": ["/sales/interns-2"])", "no-interns no-staff no-staff-path"},
              {R"("groups": ["CORP\\interns"])", "no-staff no-staff-path"},
              {R"("groups": ["CN=interns,OU=staff,DC=corp"])", "no-staff no-staff-path"},
              {R"("groups": "ops, interns")", "no-staff no-staff-path"},
              {R"("groups": ["interns"])", "no-staff no-staff-path interns"}}) {
    BOOST_TEST(list_allowed_apps(corp, claims) == expected, claims);
  }
  corp.provider.set_user(
      R"({"sub": "dee", "email": "dee@corp.test", "email_verified": true, "groups": ["interns"]})");
  BOOST_TEST(list_allowed_apps(corp, R"("groups": [])") == "no-staff no-staff-path");

  for (const char* globs : {"groups = ['wiki-*']", ""}) {
    corp.configure(fmt::format("{}{}{}", kAllowAll, globs, kGroupApps));
    BOOST_TEST(list_allowed_apps(corp, R"("groups": ["interns"])") == "no-staff no-staff-path");
  }
}

BOOST_AUTO_TEST_CASE(an_unreadable_groups_claim_fails_every_group_deny) {
  ProviderSite corp(fmt::format("{}groups = ['*']{}", kAllowAll, kGroupApps));
  const std::string all_denies_pass = "no-interns no-staff no-staff-path";
  BOOST_TEST(list_allowed_apps(corp, R"("groups": [])") == all_denies_pass);
  for (const auto& [claims, logged_cause] :
       Fields{{"", "is absent"},
              {R"("groups": {"interns": {"1": "corp.test"}})", "is not a list of strings"},
              {R"("groups": [{"name": "interns"}])", "is not a list of strings"},
              {R"("groups": 7)", "is not a list of strings"},
              {R"("_claim_names": {"groups": "src1"})", "overage"},
              {R"("groups": [], "hasgroups": true)", "overage"}}) {
    const std::size_t log_size = corp.site.gate.get_log().size();
    BOOST_TEST_REQUIRE(list_allowed_apps(corp, claims) == "", claims);
    BOOST_TEST(wait_until([&] {
                 return contains(corp.site.gate.get_log().substr(log_size), logged_cause);
               }),
               claims);
  }

  corp.configure(fmt::format("{}{}", kAllowAll, kGroupApps));
  BOOST_TEST(list_allowed_apps(corp, "") == all_denies_pass);
}

ON_EVERY_FRONTEND(deny_rules_see_paths_an_absent_claim_and_2000_groups) {
  ProviderSite corp(fmt::format("{}groups = ['*']{}", kAllowAll, kGroupApps), frontend, false,
                    {.locations = {{"/no-interns/", "no-interns"}}});
  const auto get_statuses = [&](const std::string& claims) {
    corp.provider.set_tampering("{\"claims\": {" + claims + "}}");
    Browser browser;
    const int wiki_status = corp.sign_in(browser).status;
    return fmt::format("{} {}", wiki_status,
                       corp.site.get("/no-interns/", browser.get_session_cookie()).status);
  };
  BOOST_TEST(get_statuses(R"("groups": ["/staff/interns"])") == "200 403");
  BOOST_TEST(get_statuses("") == "200 403");

  const auto format_claim = [](int group_count, const std::string& last_group) {
    std::string claim = "\"groups\": [";
    for (int index = 1; index < group_count; ++index) {
      claim += fmt::format("\"/departments/project-{:06}\", ", index);
    }
    return claim + '"' + last_group + "\"]";
  };
  BOOST_TEST(get_statuses(format_claim(2000, "ops")) == "200 200");
  BOOST_TEST(get_statuses(format_claim(2000, "interns")) == "200 403");
  corp.provider.set_tampering("{\"claims\": {" + format_claim(20'000, "ops") + "}}");
  BOOST_TEST(corp.sign_in().body_contains("more groups than this site can handle"));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(oidc_allow)

BOOST_AUTO_TEST_CASE(an_exact_entry_does_not_allow_a_name_in_another_case) {
  const ProviderSite corp(R"(allow = ["eve@corp", "*@example.test@corp", "@a,b"]
                             groups = ["*"]
                             user_claim = "preferred_username")");
  const auto get_login_status = [&](const std::string& name, const std::string& group = "a") {
    corp.provider.set_user(fmt::format(
        R"({{"sub": "{0}", "preferred_username": "{0}", "groups": ["{1}"]}})", name, group));
    return corp.sign_in(name).status;
  };
  BOOST_TEST(get_login_status("EVE") == 403);
  BOOST_TEST(get_login_status("eve") == 200);
  BOOST_TEST(get_login_status("Fay@Example.test") == 200);
  BOOST_TEST(get_login_status("gus", "a,b") == 200);
}

ON_EVERY_FRONTEND(a_google_domain_pattern_requires_a_matching_hd_claim) {
  const std::string issuer = "https://accounts.google.com";
  OidcProvider provider(true);
  const std::string proxy_url = provider.imitate_issuer(issuer);
  Site site(frontend);
  provider.start(site.get_url("/_gate/oidc/corp/callback"));

  // Only a gate whose https_proxy is the fake provider ever loads this issuer.
  site.gate.stop();
  GateConfig config = site.gate.get_config();
  config.tables = format_oidc_section(
      "corp", issuer,
      fmt::format("client_secret = '{}'\nca_file = '{}'\ntimeout = '50s'\n"
                  "allow = ['*@corp.test', '*@gmail.com', 'Guest@other.test']",
                  OidcProvider::kClientSecret, provider.get_certificate_path()));
  site.gate.configure(config);
  Process gate({get_build_path("bin/sessiongate"), "-c", site.gate.get_config_path(), "serve"},
               {.environment = {"https_proxy=" + proxy_url, "no_proxy=", "NO_PROXY="}});
  gate.wait_until_ready([&] {
    return accepts_connections(site.gate.get_unix_address()) &&
           accepts_connections(site.gate.get_tcp_address());
  });
  BOOST_TEST_REQUIRE(chmod(site.gate.get_socket_path().c_str(), 0666) == 0);

  const auto get_login_status = [&](const std::string& email, const std::string& claims = {}) {
    provider.set_user(
        fmt::format(R"({{"sub": "{0}", "email": "{0}", "email_verified": true}})", email));
    provider.set_tampering("{\"claims\": {" + claims + "}}");
    Browser browser;
    const Response form = browser.open(site.get_url("/_gate/oidc/corp?next=/wiki/"));
    return browser.submit(form, {{"login", email}, {"password", "any"}}).status;
  };
  BOOST_TEST(get_login_status("dee@corp.test") == 403);
  BOOST_TEST(get_login_status("dee@corp.test", R"("hd": "other.test")") == 403);
  BOOST_TEST(get_login_status("dee@corp.test", R"("hd": "corp.test")") == 200);
  BOOST_TEST(get_login_status("dee@corp.test", R"("iss": "accounts.google.com")") == 403);
  BOOST_TEST(get_login_status("dee@corp.test",
                              R"("iss": "accounts.google.com", "hd": "corp.test")") == 200);
  BOOST_TEST(get_login_status("eve@gmail.com") == 200);
  BOOST_TEST(get_login_status("guest@other.test") == 200);
  BOOST_TEST(wait_until([&] { return contains(gate.get_stderr(), "hd claim"); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
