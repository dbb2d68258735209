#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "tests/support/account.h"
#include "tests/support/gate_logins.h"
#include "tests/support/scenario.h"
#include "tests/support/sql_server.h"

namespace sessiongate::test {
namespace {

// 64 bytes.
std::string get_group_name(int index) { return fmt::format("group-{:058}", index); }

// Puts bob in `group_count` groups.
std::string make_group_file(int group_count) {
  std::string file;
  for (int index = 0; index < group_count; ++index) file += get_group_name(index) + ": bob\n";
  return file;
}

// Three apps whose settings name the last of 2,000 groups.
std::string make_apps() {
  return fmt::format(R"([app.site]
      allow = ["@{0}"]
      deny = ["@interns"]
      [app.signed]
      allow = ["*"]
      assertion = true
      pass_groups = ["*", "group-*1998"]
      [app.closed]
      allow = ["*"]
      deny = ["@GROUP{1}"])",
                     get_group_name(1999), get_group_name(1999).substr(5));
}

nlohmann::json decode_claims(const std::string& jwt) {
  return nlohmann::json::parse(from_base64(extract_between(jwt, ".", ".")).value());
}

// In an outage of the source, a token gets its groups from the accounts database.
void expect_stored_groups(const std::string& accounts) {
  const Memcached node;
  Gate gate({.servers = {node.get_address()}, .accounts = accounts, .tables = make_apps()});
  gate.get_directory().write("groups", make_group_file(2000));
  gate.start();
  const std::string token = gate.run_command_checked({"token", "create", "bob", "--app", "site"});
  gate.get_directory().write("groups", std::string(2, '\0'));
  BOOST_TEST(is_token_accepted(gate, token, "site"));
}

BOOST_AUTO_TEST_SUITE(many_groups)

ON_EVERY_FRONTEND(rules_see_2000_groups_and_headers_stay_small) {
  Site site(
      frontend,
      {.gate = {.tables = make_apps()},
       .web = {.locations = {{"/site/", "site"}, {"/signed/", "signed"}, {"/closed/", "closed"}}}});
  site.gate.get_directory().write("groups", make_group_file(2000));
  const std::string cookie = site.log_in("bob");
  const std::string token =
      split_lines(site.gate.run_command_checked({"token", "create", "bob", "--app", "site"})).at(0);
  BOOST_TEST(site.get("/closed/", cookie).status == 403);
  for (const Response& page : {site.get("/site/", cookie),
                               site.get("/site/", "", {make_basic_auth_header("bob", token)})}) {
    const std::string groups = page.parse_echo().get_header("Remote-Groups");
    BOOST_TEST(groups.starts_with(get_group_name(1999) + ','));
    BOOST_TEST(groups.size() <= 4000U);
  }

  const Response page = site.get("/signed/", cookie);
  BOOST_TEST(page.body.size() < 8000U);
  const nlohmann::json claims = decode_claims(page.parse_echo().get_header("Remote-Assertion"));
  BOOST_TEST(claims.at("groups").at(0) == get_group_name(1998));
  BOOST_TEST(claims.at("groups_incomplete") == true);
  BOOST_TEST(join(claims.at("groups"), ",") == page.parse_echo().get_header("Remote-Groups"));

  const auto whoami = nlohmann::json::parse(site.get("/_gate/whoami", cookie).body);
  BOOST_TEST(whoami.at("groups").size() == 2000U);
  BOOST_TEST(wait_until([&] { return contains(site.gate.get_log(), "app.signed receives"); }));
  BOOST_TEST(extract_all_between(site.gate.get_log(), "app.site receives", "\n").size() == 1U);
}

ON_EVERY_FRONTEND(login_page_names_the_exceeded_limit_after_a_correct_password) {
  Site site(frontend);
  site.gate.get_directory().write("groups", make_group_file(5001));
  const auto log_in = [&](const std::string& password) {
    return site.post("/_gate/login", {{"username", "bob"}, {"password", password}});
  };
  BOOST_TEST(log_in(kPassword).body_contains("more groups than"));
  BOOST_TEST(!log_in("wrong").body_contains("more groups than"));
}

BOOST_AUTO_TEST_CASE(revalidation_revokes_session_when_one_of_2000_groups_changes) {
  const Cluster nodes(3);
  Gate gate({.servers = nodes.get_addresses(), .accounts = "recheck_every = '1s'"});
  gate.get_directory().write("groups", make_group_file(2000));
  gate.start();
  const std::string cookie = gate.create_session("bob");
  BOOST_TEST(is_cookie_accepted(gate, cookie));
  gate.get_directory().write("groups", make_group_file(1999));
  BOOST_TEST(wait_until([&] { return !is_cookie_accepted(gate, cookie); }));
}

BOOST_AUTO_TEST_CASE(sqlite_stores_2000_groups) { expect_stored_groups(""); }

BOOST_AUTO_TEST_CASE(postgresql_stores_2000_groups) {
  SqlServer server(Dialect::kPostgresql);
  expect_stored_groups(server.format_settings(server.create_database()));
}

BOOST_AUTO_TEST_CASE(mariadb_columns_of_the_first_release_are_widened) {
  SqlServer server(Dialect::kMysql);
  const std::string database = server.create_database();
  Gate gate({.servers = {make_loopback_address(allocate_port())},
             .accounts = server.format_settings(database)});
  gate.add_account("zed", {"--group", "staff"});
  server.execute_sql(database,
                     "ALTER TABLE sessiongate_users MODIFY group_names TEXT NOT NULL,"
                     "MODIFY attributes TEXT NOT NULL");

  // Without the ALTER privilege and outside strict mode, the write must fail instead of truncating.
  server.execute_sql("", "REVOKE ALTER ON *.* FROM gate; SET GLOBAL sql_mode = ''");
  gate.get_directory().write("groups", make_group_file(2000));
  const std::string errors = gate.run_command({"token", "create", "bob", "--app", "wiki"}).errors;
  BOOST_TEST((contains(errors, "ALTER TABLE") && contains(errors, "truncated")), errors);
  BOOST_TEST(!contains(gate.run_command_checked({"user", "list", "--all"}), "bob"));
  server.execute_sql("", "GRANT ALTER ON *.* TO gate");

  expect_stored_groups(server.format_settings(database));
  BOOST_TEST(contains(gate.run_command_checked({"user", "list"}), "staff"));
  BOOST_TEST(contains(server.execute_sql(database, "SELECT version FROM sessiongate_schema"), "3"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
