#include <fmt/core.h>

#include <atomic>
#include <future>

#include "tests/support/account.h"
#include "tests/support/browser.h"
#include "tests/support/oidc_provider.h"
#include "tests/support/scenario.h"
#include "tests/support/slapd.h"
#include "tests/support/users.h"

namespace sessiongate::test {
namespace {

// Two gates on one store, each behind a web server of its own.
struct TwoSites {
  TwoSites(Frontend frontend, const std::string& limits)
      : site(frontend,
             {.gate = {.tables = "[throttle]\n" + limits, .fixed_key = true}, .node_count = 3}),
        sibling(site.gate.start_peer()),
        other(frontend, {sibling->get_socket_path(), sibling->get_tcp_address()}) {}

  // Posts a login from the address `source`, alternating between the two web servers.
  Response attempt_login(const std::string& source, const std::string& user,
                         const std::string& password, const Lines& headers = {}) {
    const WebServer& web = ++attempt_count % 2 == 0 ? site.web : other;
    return send_http_request({.method = "POST",
                              .url = web.get_url("/_gate/login"),
                              .headers = headers,
                              .body = form_encode({{"username", user}, {"password", password}}),
                              .source = source});
  }

  // Sends `count` concurrent logins of `user`. Returns the number of responses with `status`.
  int count_parallel_logins(int count, const std::string& user, const std::string& password,
                            int status) {
    return count_in_parallel(
        count, [&](int) { return attempt_login("127.0.1.1", user, password).status == status; });
  }

  [[nodiscard]] std::string read_logs() const { return site.gate.get_log() + sibling->get_log(); }
  [[nodiscard]] bool wait_for_log(const std::string& text) const {
    return wait_until([&] { return contains(read_logs(), text); });
  }

  Site site;
  std::unique_ptr<Gate> sibling;
  WebServer other;
  std::atomic<int> attempt_count = 0;
};

std::string make_client_address(int number) { return "127.0.1." + std::to_string(number); }

constexpr const char* kLowLimits = "per_user_and_address = 1\nper_user = 3\n";
constexpr const char* kNewPassword = "vivid otter crossing 71";

// Returns the Cookie header that presents the device cookie set by `response`.
std::string get_device_cookie(const Response& response) {
  return "Cookie: sessiongate-device=" +
         extract_between(response.get_header("Set-Cookie"), "sessiongate-device=", ";");
}

// Reaches per_user of kLowLimits.
void exhaust_user_limit(TwoSites& sites, const std::string& user) {
  for (int host = 1; host <= 3; ++host) {
    BOOST_TEST(sites.attempt_login(make_client_address(host), user, "guess").status == 401);
  }
}

// Checks that the device cookie of `user` is valid until `change_password` sets kNewPassword.
void check_device_cookie_revocation(TwoSites& sites, const std::string& user,
                                    const std::function<void()>& change_password) {
  const std::string stolen =
      get_device_cookie(sites.attempt_login(make_client_address(100), user, kPassword));
  exhaust_user_limit(sites, user);
  BOOST_TEST(sites.attempt_login(make_client_address(4), user, kPassword, {stolen}).status == 303);
  change_password();
  BOOST_TEST(sites.attempt_login(make_client_address(5), user, "guess", {stolen}).status == 429);
}

constexpr const char* kLdapUser = R"(dn: uid=dee,o=test
objectClass: inetOrgPerson
objectClass: shadowAccount
cn: Dee
sn: D
uid: dee
shadowLastChange: 20000
userPassword: correct horse battery
)";

std::string format_ldap_section(const Slapd& slapd) {
  return fmt::format(
      "[[users]]\ntype = 'ldap'\nservers = ['{}']\nbase = 'o=test'\nbind_dn = 'cn=gate,o=test'\n"
      "bind_password = \"{}\"\ntimeout = '30s'\n",
      slapd.get_url(), Slapd::kSecret);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(throttling)

ON_EVERY_FRONTEND(default_limits_throttle_attacker_across_gates_but_not_owner) {
  TwoSites sites(frontend, "");
  for (int guess = 0; guess < 10; ++guess) {
    BOOST_TEST(sites.attempt_login(make_client_address(1), "ann", "guess").status == 401);
  }
  const Response correct_login = sites.attempt_login(make_client_address(1), "ann", kPassword);
  BOOST_TEST(correct_login.status == 429);
  BOOST_TEST(correct_login.get_session_cookie() == "");
  BOOST_TEST(std::stoi(correct_login.get_header("Retry-After")) > 0);
  const Lines spoofed_headers{"X-Forwarded-For: 127.0.2.2", "X-Real-IP: 127.0.2.2"};
  BOOST_TEST(
      sites.attempt_login(make_client_address(1), "ANN", kPassword, spoofed_headers).status == 429);

  BOOST_TEST(sites.attempt_login(make_client_address(2), "ann", kPassword).status == 303);
  BOOST_TEST(sites.attempt_login(make_client_address(1), "bob", kPassword).status == 303);
}

BOOST_AUTO_TEST_CASE(device_cookie_bypasses_per_user_limit) {
  TwoSites sites(Frontend::kNginx, "per_user_and_address = 2\nper_user = 5");
  Browser owner(make_client_address(100));
  owner.log_in(sites.site.get_url("/wiki/"), "ann", kPassword);
  owner.post(sites.site.get_url("/_gate/logout"), {});

  for (int guess = 1; guess <= 5; ++guess) {
    BOOST_TEST(sites.attempt_login(make_client_address(guess), "ann", "guess").status == 401);
  }
  BOOST_TEST(sites.attempt_login(make_client_address(6), "ann", kPassword).status == 429);
  BOOST_TEST(owner.log_in(sites.other.get_url("/wiki/"), "ann", kPassword)
                 .parse_echo()
                 .get_header("Remote-User") == "ann");
}

BOOST_AUTO_TEST_CASE(device_cookie_applies_to_login_by_email) {
  const TempDir directory;
  run_process_checked({"sqlite3", directory.get_path("app.db"),
                       "CREATE TABLE people (login TEXT, pass TEXT, mail TEXT);"
                       "INSERT INTO people VALUES ('dee', '{PLAIN}her own', 'dee@example.test')"});
  TwoSites sites(Frontend::kNginx,
                 "per_user_and_address = 1\nper_user = 3\n[[users]]\ntype = 'sql'\n"
                 "user_query = 'SELECT login, pass, login, mail FROM people WHERE :user IN "
                 "(login, mail)'\ndatabase = 'sqlite:" +
                     directory.get_path("app.db") + "'");
  Browser owner(make_client_address(100));
  const auto try_login = [&] {
    const Response page = owner.log_in(sites.site.get_url("/wiki/"), "dee@example.test", "her own");
    owner.post(sites.site.get_url("/_gate/logout"), {});
    return page.status == 200;
  };
  BOOST_TEST(try_login());
  for (int guess = 1; guess <= 3; ++guess)
    sites.attempt_login(make_client_address(guess), "dee@example.test", "guess");
  BOOST_TEST(sites.attempt_login(make_client_address(4), "dee@example.test", "her own").status ==
             429);
  BOOST_TEST(try_login());
}

BOOST_AUTO_TEST_CASE(per_address_limit_throttles_password_spraying) {
  TwoSites sites(Frontend::kNginx, "per_address = 6");
  for (int guess = 0; guess < 6; ++guess) {
    BOOST_TEST(sites.attempt_login(make_client_address(1), "user" + std::to_string(guess), "guess")
                   .status == 401);
  }
  BOOST_TEST(sites.attempt_login(make_client_address(1), "ann", kPassword).status == 429);
  BOOST_TEST(sites.attempt_login(make_client_address(2), "ann", kPassword).status == 303);
}

BOOST_AUTO_TEST_CASE(successful_logins_are_not_counted) {
  TwoSites sites(Frontend::kNginx, "per_user_and_address = 2\nper_user = 5\nper_address = 3");
  for (int login = 0; login < 8; ++login) {
    BOOST_TEST(sites.attempt_login(make_client_address(1), "ann", kPassword).status == 303);
  }
}

BOOST_AUTO_TEST_CASE(sixty_typos_from_one_address_throttle_no_user) {
  TwoSites sites(Frontend::kNginx, "");
  const std::vector<std::string> users = sites.site.gate.add_numbered_users(60);
  int failure_count = 0;
  for (std::size_t index = 0; index < users.size(); ++index) {
    const Response typo =
        index % 2 == 0 ? sites.attempt_login(make_client_address(1), users[index], "typo")
                       : sites.attempt_login(make_client_address(1), users[index] + "x", kPassword);
    failure_count += typo.status == 401 ? 1 : 0;
  }
  BOOST_TEST_REQUIRE(failure_count == 60);
  for (const std::string& user : users) {
    BOOST_TEST(sites.attempt_login(make_client_address(1), user, kPassword).status == 303);
  }
}

ON_EVERY_FRONTEND(logs_name_the_limit_and_only_an_existing_user) {
  TwoSites sites(frontend, std::string(kLowLimits) + "per_address = 2");
  BOOST_TEST(sites.attempt_login(make_client_address(1), "ann", "guess").status == 401);
  BOOST_TEST(sites.attempt_login(make_client_address(1), "ann", "guess").status == 429);
  BOOST_TEST(sites.attempt_login(make_client_address(1), "secret-as-name", "guess").status == 401);
  BOOST_TEST(sites.attempt_login(make_client_address(1), "secret-as-name", "guess").status == 429);
  BOOST_TEST(sites.attempt_login(make_client_address(1), "bob", kPassword).status == 429);
  BOOST_TEST_REQUIRE(sites.wait_for_log(R"(user="bob" reason="throttled" limit="per_address")"));
  BOOST_TEST(sites.wait_for_log(R"(user="ann" reason="throttled" limit="per_user_and_address")"));
  BOOST_TEST(sites.wait_for_log(R"(reason=throttled cause="per_address reached for user bob")"));
  BOOST_TEST(!contains(sites.read_logs(), "secret-as-name"));
}

ON_EVERY_FRONTEND(parallel_correct_logins_succeed_and_parallel_failures_are_bounded) {
  TwoSites sites(frontend, "");
  sites.site.gate.add_account("dee");
  BOOST_TEST(sites.count_parallel_logins(24, "dee", kPassword, 303) == 24);
  BOOST_TEST(sites.count_parallel_logins(100, "ann", kPassword, 303) == 100);
  BOOST_TEST(sites.count_parallel_logins(30, "bob", "guess", 429) == 20);
}

BOOST_AUTO_TEST_CASE(waiting_logins_do_not_block_other_users) {
  Slapd slapd(kLdapUser);
  TwoSites sites(Frontend::kNginx, kLowLimits + format_ldap_section(slapd));
  slapd.pause();
  Memcached& node = sites.site.nodes[0];
  const std::uint64_t initial_reads = node.get_statistic("cmd_get");
  auto success_count = std::async(
      std::launch::async, [&] { return sites.count_parallel_logins(40, "dee", kPassword, 303); });
  const auto is_finished = [&] {
    return success_count.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  };
  // One login waits for slapd, and the others poll the counters.
  BOOST_TEST(wait_until(
      [&] { return is_finished() || node.get_statistic("cmd_get") > initial_reads + 2000; }));
  BOOST_TEST(sites.attempt_login(make_client_address(2), "ann", kPassword).status == 303);
  BOOST_TEST(!is_finished());
  slapd.resume();
  BOOST_TEST(success_count.get() == 40);
}

BOOST_AUTO_TEST_CASE(known_address_logs_in_without_a_cookie_during_a_distributed_attack) {
  TwoSites sites(Frontend::kNginx, kLowLimits);
  BOOST_TEST(sites.attempt_login(make_client_address(100), "ann", kPassword).status == 303);
  exhaust_user_limit(sites, "ann");
  BOOST_TEST(sites.attempt_login(make_client_address(4), "ann", kPassword).status == 429);
  BOOST_TEST(sites.attempt_login(make_client_address(100), "ann", kPassword).status == 303);
}

BOOST_AUTO_TEST_CASE(unusable_identity_is_not_counted_as_failed_attempt) {
  const Slapd slapd(std::string(kLdapUser) + "displayName:: YQ0KYg==\n");  // Contains CR LF.
  TwoSites sites(Frontend::kNginx, kLowLimits + format_ldap_section(slapd));
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Response response =
        sites.attempt_login(make_client_address(1), "dee", kPassword, {kAcceptJson});
    BOOST_TEST(response.status == 403);
    BOOST_TEST(response.body_contains("unusable_identity"));
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(device_cookie)

ON_EVERY_FRONTEND(user_passwd_revokes_it) {
  TwoSites sites(frontend, kLowLimits);
  sites.site.gate.add_account("dee");
  check_device_cookie_revocation(sites, "dee", [&] {
    sites.site.gate.run_command_checked({"user", "passwd", "dee", "--password-stdin"},
                                        kNewPassword);
  });
}

BOOST_AUTO_TEST_CASE(password_page_revokes_copies_and_renews_its_own) {
  TwoSites sites(Frontend::kNginx, kLowLimits);
  sites.site.gate.add_account("dee");
  Browser owner(make_client_address(101));
  const Response form =
      owner.log_in(sites.site.get_url("/_gate/account/password"), "dee", kPassword);
  check_device_cookie_revocation(sites, "dee", [&] {
    const Fields fields = {
        {"password", kPassword}, {"new_password", kNewPassword}, {"repeated", kNewPassword}};
    BOOST_TEST(owner.submit(form, fields).body_contains("password is changed"));
  });
  const Fields cookies = owner.get_cookies();
  const auto renewed = std::ranges::find(cookies, "sessiongate-device", &Fields::value_type::first);
  BOOST_TEST_REQUIRE((renewed != cookies.end()));
  const std::string header = "Cookie: sessiongate-device=" + renewed->second;
  BOOST_TEST(sites.attempt_login(make_client_address(6), "dee", kNewPassword, {header}).status ==
             303);
}

BOOST_AUTO_TEST_CASE(password_change_at_the_source_revokes_it) {
  const TempDir directory;
  const std::string database = directory.get_path("app.db");
  run_process_checked({"sqlite3", database,
                       "CREATE TABLE people (login TEXT, pass TEXT);"
                       "INSERT INTO people VALUES ('eve', '{PLAIN}correct horse battery')"});
  const Slapd slapd(kLdapUser);
  TwoSites sites(Frontend::kNginx,
                 fmt::format("{}[[users]]\ntype = 'sql'\ndatabase = 'sqlite:{}'\nuser_query = "
                             "'SELECT login, pass FROM people WHERE login = :user'\n{}",
                             kLowLimits, database, format_ldap_section(slapd)));
  check_device_cookie_revocation(sites, "ann", [&] {
    sites.site.gate.get_directory().write("users.htpasswd",
                                          "ann:{SHA}2jmj7l5rSw0yVb/vlWAYkK/YBwk=\n");
  });
  check_device_cookie_revocation(sites, "eve", [&] {
    run_process_checked({"sqlite3", database, "UPDATE people SET pass = '{PLAIN}another'"});
  });
  check_device_cookie_revocation(sites, "dee", [&] {
    slapd.modify(
        "dn: uid=dee,o=test\nchangetype: modify\nreplace: userPassword\nuserPassword: another\n-\n"
        "replace: shadowLastChange\nshadowLastChange: 20001\n");
  });
}

BOOST_AUTO_TEST_CASE(stolen_copy_does_not_exhaust_other_browsers) {
  TwoSites sites(Frontend::kNginx, kLowLimits);
  const std::string stolen =
      get_device_cookie(sites.attempt_login(make_client_address(100), "ann", kPassword));
  const std::string other =
      get_device_cookie(sites.attempt_login(make_client_address(100), "ann", kPassword));
  exhaust_user_limit(sites, "ann");
  BOOST_TEST(sites.attempt_login(make_client_address(4), "ann", "guess", {stolen}).status == 401);
  for (int host = 5; host <= 6; ++host) {
    BOOST_TEST(sites.attempt_login(make_client_address(host), "ann", "guess", {stolen}).status ==
               429);
  }
  BOOST_TEST(sites.attempt_login(make_client_address(7), "ann", kPassword, {other}).status == 303);
}

BOOST_AUTO_TEST_CASE(password_change_at_the_source_cancels_a_login_that_awaits_its_code) {
  Site site(Frontend::kNginx);
  Browser browser;
  Authenticator authenticator = enrol_totp(
      browser, browser.log_in(site.get_url("/_gate/account/second-factor"), "ann", kPassword));
  Browser attacker;
  const Response code_form = attacker.log_in(site.get_url("/wiki/"), "ann", kPassword);
  site.gate.get_directory().write("users.htpasswd", "ann:{SHA}2jmj7l5rSw0yVb/vlWAYkK/YBwk=\n");
  BOOST_TEST(attacker.submit(code_form, {{"code", authenticator.generate_next_code()}}).status ==
             401);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(callback_throttle)

ON_EVERY_FRONTEND(only_failed_callbacks_are_limited) {
  OidcProvider provider;
  const Site site(
      frontend,
      {.gate = {.tables = fmt::format(
                    "[throttle]\n{}per_address = 2\n[oidc.corp]\nissuer = '{}'\n"
                    "client_id = '{}'\nclient_secret = '{}'\nallow = ['*']\ntimeout = '50s'",
                    kLowLimits, provider.get_issuer(), OidcProvider::kClientId,
                    OidcProvider::kClientSecret)}});
  const std::string start_url = site.get_url("/_gate/oidc/corp?next=/wiki/");
  provider.start(site.get_url("/_gate/oidc/corp/callback"));
  const auto log_in = [&](Browser& browser) {
    return browser.submit(browser.open(start_url), {{"login", "dee"}, {"password", "any"}}).status;
  };
  const auto send_invalid_code = [&](Browser& browser) {
    const std::string location = browser.send({.url = start_url}).get_header("Location");
    const std::string state = extract_between(location, "state=", "&");
    return browser.send({.url = site.get_url("/_gate/oidc/corp/callback?code=x&state=" + state)})
        .status;
  };
  Browser returning(make_client_address(1));
  BOOST_TEST(log_in(returning) == 200);

  Browser faulty(make_client_address(1));
  BOOST_TEST(send_invalid_code(faulty) == 403);
  BOOST_TEST(send_invalid_code(faulty) == 429);
  for (int count = 0; count < 3; ++count) {
    Browser colleague(make_client_address(1));
    BOOST_TEST(log_in(colleague) == 200);
  }

  Browser second(make_client_address(1));
  BOOST_TEST(send_invalid_code(second) == 403);
  Browser third(make_client_address(1));
  BOOST_TEST(send_invalid_code(third) == 429);
  BOOST_TEST(returning.open(start_url).status == 200);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
