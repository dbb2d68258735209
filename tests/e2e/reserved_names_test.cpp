// A source with open registration cannot assign a name that a rule allows.

#include "tests/e2e/sqlite_source.h"
#include "tests/e2e/starting_app.h"
#include "tests/support/gate_logins.h"
#include "tests/support/oidc_provider.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

constexpr const char* kPayrollApp = "[app.payroll]\nallow = ['boss', 'dee', 'eve']\n";

bool can_log_in(const Gate& gate, const std::string& user) {
  return !post_login(gate, user).get_session_cookie().empty();
}

BOOST_AUTO_TEST_SUITE(reserved_names)

BOOST_AUTO_TEST_CASE(sql_source_assigns_a_listed_name_only_if_recorded_or_trusted) {
  const SqliteSource source;
  for (const char* user : {"boss", "Boss", "dee", "eve", "fay"}) source.add_user(user);
  const Memcached node;
  Gate gate({.servers = {node.get_address()}, .tables = source.get_section()});
  gate.start();
  BOOST_TEST(can_log_in(gate, "dee"));

  gate.reload({.servers = {node.get_address()}, .tables = source.get_section() + kPayrollApp});
  source.add_user("DEE");
  for (const char* user : {"boss", "Boss", "DEE", "eve"}) BOOST_TEST(!can_log_in(gate, user), user);
  for (const char* user : {"dee", "fay"}) BOOST_TEST(can_log_in(gate, user), user);
  const ProcessResult check = gate.run_command({"check"});
  BOOST_TEST(check.status == 0);
  BOOST_TEST_REQUIRE(contains(check.errors, "trusted_names"));

  gate.reload({.servers = {node.get_address()},
               .tables = source.get_section() + "trusted_names = ['eve']\n" + kPayrollApp});
  BOOST_TEST(can_log_in(gate, "eve"));
  BOOST_TEST(!can_log_in(gate, "boss"));
}

BOOST_AUTO_TEST_CASE(listed_name_is_reserved_again_after_its_user_is_removed) {
  const SqliteSource source;
  for (const char* user : {"boss", "fay"}) source.add_user(user);
  const Memcached node;
  Gate gate({.servers = {node.get_address()},
             .accounts = "recheck_every = '1s'",
             .tables = source.get_section() + kPayrollApp});
  gate.start();
  BOOST_TEST(gate.create_sessions({"boss", "fay"}).size() == 2U);
  BOOST_TEST(can_log_in(gate, "boss"));
  source.execute("DELETE FROM people WHERE login = 'boss'");
  BOOST_TEST(wait_until([&] { return contains(gate.get_log(), "removed_at_source"); }));
  source.add_user("boss");
  BOOST_TEST(!can_log_in(gate, "boss"));
}

ON_NGINX_AND_MODULE(app_cannot_assign_a_name_that_its_own_rules_list) {
  const Site site(frontend, make_starting_app(R"(start_users = ["zoë"]
      rules = [{allow = ["boss", "Zoe\u0308"], methods = "DELETE"}])"));
  BOOST_TEST(start_session(site, "boss").status == 403);
  BOOST_TEST(start_session(site, "Zoe\u0308").status == 303);
  BOOST_TEST(start_session(site, "fay").status == 303);
}

BOOST_AUTO_TEST_CASE(provider_without_user_suffix_cannot_assign_a_listed_name) {
  OidcProvider provider;
  Site site(Frontend::kNginx);
  provider.start(site.get_url("/_gate/oidc/corp/callback"));
  provider.set_user(R"({"sub": "mallory", "preferred_username": "boss"})");
  const auto sign_in_with = [&](const std::string& settings) {
    GateConfig config = site.gate.get_config();
    config.tables = std::string(kPayrollApp) + "[oidc.corp]\nissuer = '" + provider.get_issuer() +
                    "'\nclient_id = 'gate'\nclient_secret = '" + OidcProvider::kClientSecret +
                    "'\nallow = ['*']\nuser_claim = 'preferred_username'\nuser_suffix = ''\n" +
                    "timeout = '50s'\n" + settings;
    site.gate.reload(config);
    Browser browser;
    const Response form = browser.open(site.get_url("/_gate/oidc/corp?next=/wiki/"));
    return browser.submit(form, {{"login", "mallory"}, {"password", "any"}}).status;
  };
  BOOST_TEST_REQUIRE(sign_in_with("") == 403);
  BOOST_TEST(sign_in_with("trusted_names = ['*']") == 200);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
