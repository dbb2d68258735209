// Which changes at a user source delete tokens, and which only deny them.

#include <boost/test/unit_test.hpp>

#include "tests/e2e/sqlite_source.h"
#include "tests/support/gate_logins.h"
#include "tests/support/memcached.h"

namespace sessiongate::test {
namespace {

// dee has a token, and eve has logged in.
struct TokenFixture {
  TokenFixture() {
    source.add_user("dee");
    source.add_user("eve");
    source.execute("CREATE TABLE backup AS SELECT * FROM people");
    gate.start();
    token = gate.run_command_checked({"token", "create", "dee", "--app", "wiki"});
    std::ignore = gate.create_session("eve");
    BOOST_TEST_REQUIRE(is_token_accepted(gate, token));
  }

  // Returns whether the token still exists once `statements` have made the gate deny it.
  bool is_token_retained(const std::string& statements) {
    source.execute(statements);
    BOOST_TEST_REQUIRE(wait_until([&] { return !is_token_accepted(gate, token); }));
    return contains(gate.run_command_checked({"token", "list"}), "dee");
  }

  void expect_denied_until_undone(const std::string& statements) {
    BOOST_TEST_REQUIRE(is_token_retained(statements));
    source.execute(
        "DELETE FROM roles; DELETE FROM people; INSERT INTO people SELECT * FROM backup");
    BOOST_TEST(wait_until([&] { return is_token_accepted(gate, token); }));
  }

  SqliteSource source;
  Memcached node;
  Gate gate{{.servers = {node.get_address()},
             .accounts = "recheck_every = '1s'",
             .tables = source.get_section()}};
  std::string token;
};

BOOST_FIXTURE_TEST_SUITE(token_retention, TokenFixture)

BOOST_AUTO_TEST_CASE(disabled_user_keeps_tokens) {
  expect_denied_until_undone("UPDATE people SET hash = '!' WHERE login = 'dee'");
}

BOOST_AUTO_TEST_CASE(ambiguous_name_keeps_tokens) {
  expect_denied_until_undone("INSERT INTO people SELECT * FROM backup");
}

BOOST_AUTO_TEST_CASE(user_with_too_many_groups_keeps_tokens) {
  expect_denied_until_undone(
      "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 5000) "
      "INSERT INTO roles SELECT 'dee', i FROM n");
}

BOOST_AUTO_TEST_CASE(query_that_finds_no_user_deletes_no_token) {
  expect_denied_until_undone("DELETE FROM people");
}

BOOST_AUTO_TEST_CASE(removed_user_loses_tokens) {
  BOOST_TEST(!is_token_retained("DELETE FROM people WHERE login = 'dee'"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
