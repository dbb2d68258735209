#include <fmt/core.h>

#include <boost/test/unit_test.hpp>
#include <filesystem>
#include <format>

#include "tests/support/certificates.h"
#include "tests/support/gate_logins.h"
#include "tests/support/scenario.h"
#include "tests/support/slapd.h"
#include "tests/support/users.h"

namespace sessiongate::test {
namespace {

#ifdef __SANITIZE_THREAD__
constexpr int kIdleThreadCount = 2;  // ThreadSanitizer adds a thread.
#else
constexpr int kIdleThreadCount = 1;
#endif

constexpr const char* kEntries = R"ldif(dn: cn=Dee (admin)*,o=test
objectClass: inetOrgPerson
cn: Dee (admin)*
sn: D
uid: dee
displayName:: Wm/DqyDQotC10YHRgg==
mail: dee@example.test
employeeNumber: 42
userPassword: PASSWORD

dn: cn=Pretender,o=test
objectClass: inetOrgPerson
cn: Pretender
sn: P
uid: ANN
mail: pretender@example.test
userPassword: PASSWORD

dn: cn=Two lines,o=test
objectClass: inetOrgPerson
cn: Two lines
sn: T
uid: eve
displayName:: YQ0KYg==
userPassword: PASSWORD

dn: cn=Fay,o=test
objectClass: inetOrgPerson
cn: Fay
sn: F
uid: fay
userPassword: PASSWORD

dn: cn=editors,o=test
objectClass: groupOfNames
cn: editors
member: cn=Dee (admin)*,o=test
member: cn=staff,o=test

dn: cn=staff,o=test
objectClass: groupOfUniqueNames
cn: staff
uniqueMember: cn=editors,o=test

dn: cn=unix,o=test
objectClass: posixGroup
cn: unix
gidNumber: 1
memberUid: dee

dn: cn=Gus,o=test
objectClass: user
objectCategory: person
cn: Gus
sn: G
sAMAccountName: GusG
userPrincipalName: gus@corp.test
userAccountControl: 512
accountExpires: 9223372036854775807
userPassword: PASSWORD
)ldif";

std::string format_ldap_section(const std::string& servers,
                                const std::string& extra_settings = {}) {
  return fmt::format(
      "[[users]]\ntype = 'ldap'\nservers = ['{}']\nbase = 'o=test'\nbind_dn = 'cn=gate,o=test'\n"
      "bind_password = \"{}\"\n{}\n",
      servers, Slapd::kSecret, extra_settings);
}

struct LdapFixture : UserDirectoryFixture {
  LdapFixture() { configure(kHtpasswdSection + format_ldap_section(server.get_url())); }

  Slapd server{replace_all(kEntries, "PASSWORD", kPassword)};
};

BOOST_FIXTURE_TEST_SUITE(ldap, LdapFixture)

BOOST_AUTO_TEST_CASE(search_and_bind_returns_identity_with_nested_groups) {
  configure(format_ldap_section(server.get_url(), "attributes = ['employeeNumber']"));
  BOOST_TEST(directory->check_sources().empty());
  BOOST_CHECK((log_in_checked("Dee ") == Identity{"dee",
                                                  {"editors", "staff", "unix"},
                                                  "Zoë Тест",
                                                  "dee@example.test",
                                                  "ldap",
                                                  {{"employeeNumber", "42"}}}));
  BOOST_TEST(log_in("dee", "wrong") == "denied: wrong_password");
  BOOST_TEST(log_in("eve") == "denied: bad_identity");

  configure(format_ldap_section(server.get_url(),
                                "nested_groups = false\ngroup_filter = '(!(cn=unix))'"));
  BOOST_TEST(find("dee") == "dee editors");
}

BOOST_AUTO_TEST_CASE(empty_password_is_denied_despite_unauthenticated_bind) {
  run_process_checked(
      {"ldapwhoami", "-x", "-H", server.get_url(), "-D", "cn=Dee (admin)*,o=test", "-w", ""});
  BOOST_TEST(log_in("dee", "") == "denied: wrong_password");
  BOOST_TEST(log_in("dee", std::string(1, '\0')) == "denied: wrong_password");
}

BOOST_AUTO_TEST_CASE(filter_metacharacters_in_name_are_escaped) {
  for (const char* name : {"*", "de*", "dee)(uid=*", "\\64ee", "dee)"}) {
    BOOST_TEST(find(name) == "denied: unknown_user", name);
  }
}

BOOST_AUTO_TEST_CASE(alias_cannot_resolve_to_user_of_another_source) {
  configure(kHtpasswdSection +
            format_ldap_section(server.get_url(), "login_attributes = ['mail']"));
  BOOST_TEST(log_in("DEE@example.test") == "dee editors,staff,unix");
  BOOST_TEST(log_in("pretender@example.test") == "denied: name_belongs_to_another");
}

BOOST_AUTO_TEST_CASE(active_directory_attributes_are_supported) {
  configure(format_ldap_section(server.get_url(), "active_directory = true"));
  BOOST_TEST(log_in("gusg") == "GusG");
  BOOST_TEST(log_in("gus@corp.test") == "GusG");

  const std::string change = "dn: cn=Gus,o=test\nchangetype: modify\nreplace: ";
  server.modify(change + "userAccountControl\nuserAccountControl: 514\n");
  BOOST_TEST(find("GusG") == "denied: disabled");
  server.modify(change + "userAccountControl\nuserAccountControl: 512\n");
  server.modify(change + "accountExpires\naccountExpires: 132000000000000000\n");  // In 2019.
  BOOST_TEST(find("GusG") == "denied: disabled");
}

BOOST_AUTO_TEST_CASE(expired_and_disabled_accounts_are_denied) {
  const auto today = std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now());
  const auto format_shadow_aging = [&](int password_age_days) {
    return fmt::format("shadowLastChange: {}\nshadowMax: 90\nshadowInactive: 10",
                       today.time_since_epoch().count() - password_age_days);
  };
  const auto format_hour = [](int hours_from_now, const char* zone) {
    return std::format("{:%Y%m%d%H}{}",
                       std::chrono::system_clock::now() + std::chrono::hours(hours_from_now), zone);
  };
  const Lines inactive = {"shadowExpire: 18000",
                          "shadowExpire: 0",
                          format_shadow_aging(100),
                          "pwdReset: TRUE",
                          "pwdEndTime: 20200101000000Z",
                          "pwdEndTime: " + format_hour(4, "+0800"),
                          "pwdStartTime: 29990101000000Z",
                          "pwdAccountLockedTime: 000001010000Z",
                          "krbPrincipalExpiration: 20200101000000Z",
                          "krbPrincipalExpiration: malformed",
                          "loginDisabled: TRUE",
                          "loginExpirationTime: 20200101000000.0Z",
                          "nsAccountLock: true",
                          "ds-pwp-account-disabled: true",
                          "ds-pwp-account-expiration-time: 20200101000000.000Z",
                          "msDS-UserAccountDisabled: TRUE"};
  const Lines active = {"shadowExpire: -1",
                        "shadowExpire: 99999",
                        format_shadow_aging(95),
                        "shadowLastChange: 0\nshadowMax: 0\nshadowInactive: 0",
                        "shadowLastChange: 18000\nshadowMax: 90\nshadowInactive: -1",
                        "pwdReset: FALSE",
                        "pwdStartTime: 20200101000000Z\npwdEndTime: 29990101000000.5Z",
                        "pwdEndTime: " + format_hour(-4, "-0800"),
                        "pwdAccountLockedTime: 20200101000000Z",
                        "loginDisabled: FALSE"};
  const Lines states = inactive + active;
  std::string entries;
  for (std::size_t index = 0; index < states.size(); ++index) {
    entries += fmt::format(
        "dn: uid=u{0},o=test\nobjectClass: account\nobjectClass: extensibleObject\nuid: "
        "u{0}\n{1}\n\n",
        index, states[index]);
  }
  const Slapd accounts(entries);
  configure(format_ldap_section(accounts.get_url()));
  for (std::size_t index = 0; index < states.size(); ++index) {
    const std::string user = fmt::format("u{}", index);
    BOOST_TEST(find(user) == (index < inactive.size() ? "denied: disabled" : user), states[index]);
  }
}

BOOST_AUTO_TEST_CASE(tls_is_verified) {
  const std::string trusted_ca = "ca_file = '" + server.get_certificate_path() + "'";
  const std::string untrusted_ca = "ca_file = '" + write_certificate(temp_directory, "other") + "'";
  const auto try_login = [&](const std::string& url, const std::string& extra_settings) {
    configure(format_ldap_section(url, extra_settings));
    return log_in("dee") != "unavailable";
  };
  for (const std::string& url : {server.get_url(), server.get_ldaps_url()}) {
    BOOST_TEST(try_login(url, trusted_ca), url);
    BOOST_TEST(!try_login(url, untrusted_ca), url);
    BOOST_TEST(!try_login(url, "tls = true"), url);
    BOOST_TEST(!try_login(url, "ca_file = 'missing'"), url);
    BOOST_TEST(!try_login(replace_all(url, "127.0.0.1", "127.0.0.2"), trusted_ca), url);
  }
}

BOOST_AUTO_TEST_CASE(misconfiguration_is_reported_as_unavailable) {
  for (const char* mistyped : {Slapd::kSecret, "'o=test'"}) {
    configure(replace_all(format_ldap_section(server.get_url()), mistyped, "'o=other'"));
    BOOST_TEST(log_in("dee") == "unavailable");
    BOOST_TEST(directory->check_sources().size() == 1);
  }
}

BOOST_AUTO_TEST_CASE(stopped_or_hung_server_fails_over_to_next) {
  const std::string unresponsive_address = make_loopback_address(allocate_port());
  const UniqueFd unresponsive_listener = listen_on(unresponsive_address);
  configure(format_ldap_section(
      fmt::format("ldap://{}', 'ldaps://{}', '{}", make_loopback_address(allocate_port()),
                  unresponsive_address, server.get_url()),
      "timeout = '2s'\nca_file = '" + server.get_certificate_path() + "'"));
  BOOST_TEST(wait_until([&] { return log_in("dee") == "dee editors,staff,unix"; }));
  // The thread that was blocked in the TLS handshake also exits.
  BOOST_TEST(wait_until([] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task")) ==
           kIdleThreadCount;
  }));
  server.stop();
  server.start();
  BOOST_TEST(wait_until([&] { return log_in("dee") == "dee editors,staff,unix"; }));
}

BOOST_AUTO_TEST_CASE(outage_keeps_sessions_and_directory_change_revokes_them) {
  const Memcached node;
  Gate gate({.servers = {node.get_address()},
             .accounts = "recheck_every = '1s'",
             .tables = format_ldap_section(server.get_url(), "timeout = '2s'")});
  gate.start();
  std::string cookie;
  const auto try_login = [&] {
    return !(cookie = post_login(gate, "dee").get_session_cookie()).empty();
  };
  BOOST_TEST(wait_until(try_login));
  std::string token;
  BOOST_TEST_REQUIRE(wait_until([&] {
    return !(token = gate.run_command({"token", "create", "dee", "--app", "staff"}).output).empty();
  }));
  const auto expect_outage = [&] {
    BOOST_TEST(post_login(gate, "dee").status == 503);
    BOOST_TEST(wait_until([&] { return contains(gate.get_log(), "cannot recheck"); }));
    BOOST_TEST(is_cookie_accepted(gate, cookie, "staff"));
    BOOST_TEST(is_token_accepted(gate, token, "staff"));
  };
  server.pause();
  expect_outage();
  server.resume();
  server.stop();
  expect_outage();
  gate.run_command_checked({"user", "disable", "Eve"});
  server.start();
  BOOST_TEST(wait_until(try_login));
  BOOST_TEST(contains(gate.run_command({"session", "create", "eve"}).errors, "disabled"));

  server.modify("dn: cn=staff,o=test\nchangetype: delete\n");
  BOOST_TEST(wait_until([&] {
    return !is_cookie_accepted(gate, cookie) && !is_token_accepted(gate, token, "staff");
  }));
  // Tokens are deleted only while the source still returns another known user.
  BOOST_TEST(wait_until([&] { return post_login(gate, "fay").status == 303; }));
  server.modify("dn: cn=Dee (admin)*,o=test\nchangetype: delete\n");
  BOOST_TEST(
      wait_until([&] { return !contains(gate.run_command_checked({"token", "list"}), "dee"); }));
  BOOST_TEST(!contains(gate.get_log(), Slapd::kSecret));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(ldap_through_web_servers)

ON_EVERY_FRONTEND(empty_password_or_line_break_in_name_is_denied) {
  const Slapd server(replace_all(kEntries, "PASSWORD", kPassword));
  const Site site(frontend, {.gate = {.tables = format_ldap_section(server.get_url())}});
  for (const Fields& form :
       {Fields{{"username", "dee"}, {"password", ""}}, Fields{{"username", "dee"}},
        Fields{{"username", "eve"}, {"password", kPassword}}}) {
    const Response response = site.post("/_gate/login", form);
    BOOST_TEST(response.status == (form.front().second == "eve" ? 403 : 401));
    BOOST_TEST(response.get_session_cookie() == "");
  }
  BOOST_TEST(site.get("/wiki/", site.log_in("dee")).parse_echo().get_header("Remote-Name") ==
             "Zoë Тест");
}

ON_EVERY_FRONTEND(an_expired_account_cannot_log_in) {
  const Slapd server(replace_all(kEntries, "PASSWORD", kPassword));
  const Site site(frontend, {.gate = {.tables = format_ldap_section(server.get_url())}});
  const Fields form = {{"username", "dee"}, {"password", kPassword}};
  BOOST_TEST(site.post("/_gate/login", form).get_session_cookie() != "");
  server.modify(
      "dn: cn=Dee (admin)*,o=test\nchangetype: modify\nadd: objectClass\n"
      "objectClass: shadowAccount\n-\nadd: shadowExpire\nshadowExpire: 18000\n");
  BOOST_TEST_REQUIRE(site.post("/_gate/login", form).status == 401);
  BOOST_TEST(wait_until([&] { return contains(site.gate.get_log(), "shadowExpire"); }));
}

ON_EVERY_FRONTEND(attribute_header_is_passed_and_cannot_be_spoofed) {
  const Slapd server(replace_all(kEntries, "PASSWORD", kPassword));
  const Location payroll{
      "/payroll/",
      "payroll",
      Backend::kProxy,
      {.nginx = "auth_request_set $number $upstream_http_sg_attr_employeenumber;\n"
                "proxy_set_header X-Number $number;",
       .apache = "Use SessionGateHeader X-Number SG_ATTR_EMPLOYEENUMBER"}};
  const Site site(
      frontend,
      {.gate = {.tables = format_ldap_section(server.get_url(), "attributes = ['employeeNumber']") +
                          "[app.payroll]\nallow = ['*']\npass_attributes = ['employeeNumber']"},
       .web = {.locations = {payroll}}});
  const auto get_employee_number = [&](const std::string& user) {
    const Message app_request =
        site.get("/payroll/", site.log_in(user), {"X-Number: 1"}).parse_echo();
    return app_request.get_header("Remote-User") + ':' + app_request.get_header("X-Number");
  };
  BOOST_TEST(get_employee_number("dee") == "dee:42");
  BOOST_TEST(get_employee_number("bob") == "bob:");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
