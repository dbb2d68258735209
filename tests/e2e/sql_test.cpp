#include <boost/test/unit_test.hpp>

#include "module/authn/totp/totp_service.h"
#include "tests/support/certificates.h"
#include "tests/support/gate_logins.h"
#include "tests/support/http.h"
#include "tests/support/sql_server.h"
#include "tests/support/users.h"

namespace sessiongate::test {
namespace {

// HASH is a placeholder for PHP's password_hash() of kPassword.
constexpr const char* kLegacyTables = R"(
CREATE TABLE people (login VARCHAR(60), pass VARCHAR(255), full_name TEXT, mail VARCHAR(60));
CREATE TABLE roles (login VARCHAR(60), role VARCHAR(60));
INSERT INTO people VALUES ('dee', 'HASH', 'Zoë Тест', 'dee@example.test'),
  ('eve', '$S$DrdiWD40lyBuydnjvZiDrdQMx1S1mOA9O0QYex0R6ww', NULL, 'dee'),
  ('fay', NULL, NULL, NULL), ('ann', 'HASH', NULL, 'pretender@example.test'),
  ('twin', 'HASH', NULL, NULL), ('twin', 'HASH', NULL, NULL);
INSERT INTO roles VALUES ('dee', 'staff'), ('dee', 'editors'), ('dee', NULL), ('dee', 'a,admins');
)";

constexpr const char* kLegacyQueries = R"(
user_query = "SELECT login, pass, full_name, mail FROM people WHERE login = :user OR mail = :user;"
groups_query = "SELECT role FROM roles WHERE login = :user AND login <> 'a:user'"
)";

std::string make_legacy_schema() {
  return replace_all(kLegacyTables, "HASH",
                     "$2y$04$itK6c8kcZfd3xNaOmY8JletioEY1QV6QVqhJVIRkKTX5xRbr5G4oO");
}

std::string make_legacy_section(const std::string& settings) {
  return "[[users]]\ntype = 'sql'\n" + settings + kLegacyQueries;
}

std::string create_legacy_database(SqlServer& server) {
  std::string database = server.create_database();
  server.execute_sql(database, make_legacy_schema());
  return database;
}

void expect_legacy_users(const std::string& settings) {
  UserDirectoryFixture users;
  users.configure(kHtpasswdSection + make_legacy_section(settings));
  BOOST_TEST(join(users.directory->check_sources(), "\n") == "");
  BOOST_CHECK(
      (users.log_in_checked("Dee ") ==
       Identity{"dee", {"a%2Cadmins", "editors", "staff"}, "Zoë Тест", "dee@example.test", "sql"}));
  BOOST_TEST(users.log_in("dee@example.test") == "dee a%2Cadmins,editors,staff");
  BOOST_TEST(users.log_in("dee", "wrong") == "denied: wrong_password");
  BOOST_TEST(users.log_in("eve") == "denied: wrong_password");
  BOOST_TEST(users.find("fay") == "denied: disabled");
  BOOST_TEST(users.find("twin") == "denied: disabled");
  BOOST_TEST(users.find("pretender@example.test") == "denied: name_belongs_to_another");
  for (const char* unknown_name : {"dée", "' OR '1'='1", "\\' OR 1=1 -- ", "d%", ":user", "😀"}) {
    BOOST_TEST(users.find(unknown_name) == "denied: unknown_user", unknown_name);
  }
  users.configure(replace_all(make_legacy_section(settings), "FROM roles", "FROM rolls"));
  BOOST_TEST(contains(users.directory->check_sources().at(0), "rolls"));
  BOOST_TEST(users.log_in("dee") == "unavailable");
}

// The tests of one suite share a server, which is slow to start.
template <Dialect dialect>
SqlServer& get_shared_server() {
  static SqlServer server(dialect);
  return server;
}

void concurrent_startup_creates_one_schema(SqlServer& server) {
  UserDirectoryFixture users;
  const std::string url = replace_all(server.get_url(server.create_database()), "gate@",
                                      "gate:" + url_encode(SqlServer::kSecret) + '@');
  users.configure("[accounts]\ntimeout = '1m'\ndatabase = '" + url + "'\n" + kHtpasswdSection);
  BOOST_TEST(count_in_parallel(8, [&](int) {
               return format_lookup(users.open_directory()->authenticate("ann", kPassword)) ==
                      "ann staff";
             }) == 8);

  const Identity zoe{"zoë😀", {"a", "b"}, "O'Hara \\ :name", "", "accounts", {{"k", "v"}}};
  users.add_account(zoe);
  users.add_account({"zoe😀"}, "another password");
  BOOST_CHECK(users.log_in_checked("Zoë😀") == zoe);

  TotpService factors(users.directory->get_database(), users.keys);
  const Enrolment enrollment = factors.begin_enrolment(zoe, "test");
  const auto confirmed = factors.confirm_enrolment(
      zoe, enrollment.ticket, run_process_checked({"oathtool", "--totp", "-b", enrollment.secret}));
  const std::string code = std::get<RecoveryCodes>(confirmed).at(0);
  BOOST_TEST(count_in_parallel(4, [&](int) {
               return std::holds_alternative<CodeAccepted>(factors.verify_code(zoe, code));
             }) == 1);

  users.directory->get_database().execute_statement("DROP TABLE sessiongate_schema", {});
  BOOST_TEST(contains(users.open_directory()->check_sources().at(0), "was in use before"));
}

void gates_share_accounts_and_tokens(SqlServer& server) {
  const Memcached node;
  Gate gate({.servers = {node.get_address()},
             .accounts = server.format_settings(server.create_database())});
  gate.start();
  const auto other = gate.start_peer();
  gate.add_account("zed", {"--group", "staff"});
  const std::string token = gate.run_command_checked({"token", "create", "zed", "--app", "staff"});
  const std::string cookie = post_login(gate, "zed").get_session_cookie();
  BOOST_TEST(is_cookie_accepted(*other, cookie, "staff"));
  BOOST_TEST(is_token_accepted(*other, token, "staff"));
  BOOST_TEST(contains(gate.run_command_checked({"user", "list"}), "zed"));

  gate.run_command_checked({"user", "remove", "zed"});
  BOOST_TEST(!is_cookie_accepted(*other, cookie, "staff"));
  BOOST_TEST(!is_token_accepted(*other, token, "staff"));
}

void legacy_table_authenticates_users(SqlServer& server) {
  expect_legacy_users(server.format_settings(create_legacy_database(server)));
}

void outage_returns_503_and_keeps_sessions(SqlServer& server) {
  const Memcached node;
  const std::string database = create_legacy_database(server);
  Gate gate({.servers = {node.get_address()},
             .accounts = "recheck_every = '1s'",
             .tables = make_legacy_section("timeout = '2s'\n" + server.format_settings(database)) +
                       "[[users]]\ntype = 'htpasswd'\nfile = 'later'\n"});
  gate.get_directory().write("later", make_htpasswd_line("fay"));
  gate.start();
  const auto try_login = [&] { return !post_login(gate, "dee").get_session_cookie().empty(); };
  // A busy machine can take longer than the timeout to connect.
  ProcessResult created;
  BOOST_TEST_REQUIRE(wait_until(
      [&] { return (created = gate.run_command({"session", "create", "dee"})).status == 0; }));
  const std::string cookie = split_lines(created.output).at(0);
  int status = 0;
  BOOST_TEST(wait_until([&] { return (status = post_login(gate, "eve").status) != 503; }));
  BOOST_TEST(status == 401);
  BOOST_TEST(wait_until([&] { return contains(gate.get_log(), "a hash that starts with $S$"); }));

  const auto expect_outage = [&] {
    BOOST_TEST(post_login(gate, "dee").status == 503);
    BOOST_TEST(post_login(gate, "fay").status == 503);
    BOOST_TEST(!post_login(gate, "ann").get_session_cookie().empty());
    BOOST_TEST(wait_until([&] { return contains(gate.get_log(), "cannot recheck"); }));
    BOOST_TEST(is_cookie_accepted(gate, cookie));
  };
  server.pause();
  expect_outage();
  server.resume();
  BOOST_TEST(wait_until(try_login));
  server.stop();
  expect_outage();
  server.start();
  BOOST_TEST(wait_until(try_login));
  BOOST_TEST(!contains(gate.get_log(), SqlServer::kSecret));

  server.execute_sql(database, "DELETE FROM people");
  BOOST_TEST(wait_until([&] { return !is_cookie_accepted(gate, cookie); }));
}

void tls_is_verified_and_never_downgraded(SqlServer& server) {
  UserDirectoryFixture users;
  const std::string database = server.create_database();
  const auto can_connect = [&](const std::string& host, const std::string& extra_settings) {
    users.configure("[accounts]\n" + server.format_settings(database, host) + extra_settings);
    return users.find("ann") != "unavailable";
  };
  const std::string trusted_ca = "ca_file = '" + server.get_certificate_path() + "'";
  BOOST_TEST(can_connect("127.0.0.1", trusted_ca));
  BOOST_TEST(can_connect("127.0.0.2", ""));
  BOOST_TEST(!can_connect("127.0.0.2", trusted_ca));
  BOOST_TEST(!can_connect("127.0.0.1", "tls = true"));
  BOOST_TEST(!can_connect("127.0.0.1",
                          "ca_file = '" + write_certificate(users.temp_directory, "other") + "'"));

  BOOST_TEST(can_connect("127.0.0.1", ""));
  server.stop();
  server.start(SqlServer::Tls::kOff);
  BOOST_TEST(users.find("ann") != "unavailable");  // Its pooled connection was closed.
  BOOST_TEST(!can_connect("127.0.0.1", trusted_ca));
}

#define SQL_CASE(name, dialect) \
  BOOST_AUTO_TEST_CASE(name##_here) { name(get_shared_server<dialect>()); }

#define SQL_SUITE(name, dialect)                           \
  BOOST_AUTO_TEST_SUITE(name)                              \
  SQL_CASE(concurrent_startup_creates_one_schema, dialect) \
  SQL_CASE(gates_share_accounts_and_tokens, dialect)       \
  SQL_CASE(legacy_table_authenticates_users, dialect)      \
  SQL_CASE(outage_returns_503_and_keeps_sessions, dialect) \
  SQL_CASE(tls_is_verified_and_never_downgraded, dialect)  \
  BOOST_AUTO_TEST_SUITE_END()

SQL_SUITE(mariadb, Dialect::kMysql)
SQL_SUITE(postgresql, Dialect::kPostgresql)

BOOST_AUTO_TEST_SUITE(sqlite)

BOOST_AUTO_TEST_CASE(legacy_table_is_read_and_missing_file_is_not_created) {
  const TempDir directory;
  const std::string settings = "database = 'sqlite:" + directory.get_path("app.db") + "'";
  UserDirectoryFixture users;
  users.configure(make_legacy_section(settings));
  BOOST_TEST(users.log_in("dee") == "unavailable");
  BOOST_TEST(run_process({"test", "-e", directory.get_path("app.db")}).status == 1);

  run_process_checked({"sqlite3", directory.get_path("app.db")}, {.input = make_legacy_schema()});
  expect_legacy_users(settings);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
