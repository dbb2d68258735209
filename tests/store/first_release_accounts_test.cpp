#include <boost/test/unit_test.hpp>

#include "module/authn/api_token/token_authenticator.h"
#include "module/authn/api_token/token_repository.h"
#include "module/authn/totp/totp_service.h"
#include "tests/store/first_release.h"
#include "tests/support/account.h"
#include "tests/support/users.h"

namespace sessiongate::test::first_release {
namespace {

using namespace std::chrono_literals;

struct FirstReleaseAccountsFixture : UserStoreFixture {
  FirstReleaseAccountsFixture() {
    keys = Keyring::load(
        temp_directory.write("sessiongate.key", read_fixture("sessiongate.key"), 0600));
    sessions = open_store();
    run_process_checked({"sqlite3", "-bail", temp_directory.get_path("accounts.db")},
                        {.input = read_fixture("accounts.sql")});
  }

  [[nodiscard]] Lookup authenticate_token(const std::string& token, const char* app) const {
    return TokenAuthenticator(*directory, *sessions, keys)
        .authenticate(get_issued_value(token), app)
        .lookup;
  }
};

BOOST_FIXTURE_TEST_SUITE(first_release_accounts, FirstReleaseAccountsFixture)

BOOST_AUTO_TEST_CASE(account_logs_in_with_complete_identity) {
  BOOST_CHECK(find_record(directory->get_database(), "zoë").value().last_login == kWriteTime);
  BOOST_TEST(log_in("zoë", "a guess") == "denied: wrong_password");
  BOOST_CHECK(log_in_checked("ZOË") == make_zoe_identity());
}

BOOST_AUTO_TEST_CASE(disabled_users_are_denied) {
  BOOST_TEST(log_in("dee") == "denied: disabled");
  BOOST_TEST(log_in("bob") == "denied: disabled");
}

BOOST_AUTO_TEST_CASE(usernames_keep_their_owners) {
  const Identity eve{.user = "eve", .source = "oidc:corp"};
  const Identity impersonator{.user = "ann", .source = "oidc:corp"};
  BOOST_TEST(format_lookup(directory->allow_external_user(impersonator, "7")) ==
             "denied: name_belongs_to_another");
  BOOST_TEST(format_lookup(directory->allow_external_user(eve, "7")) ==
             "denied: name_belongs_to_another");
  BOOST_TEST(format_lookup(directory->allow_external_user(eve, "1234")) == "eve");
  BOOST_TEST(log_in("ann") == "ann staff");
}

BOOST_AUTO_TEST_CASE(tokens_are_valid_for_their_app_until_expiry) {
  const Session session = std::get<Session>(authenticate_token("token", "wiki"));
  BOOST_CHECK(session.identity() == make_zoe_identity());
  BOOST_TEST(session.second_factor());
  BOOST_TEST(std::holds_alternative<NoSession>(authenticate_token("token", "staff")));
  BOOST_TEST(std::holds_alternative<NoSession>(authenticate_token("expired-token", "staff")));

  const TokenRecord expired = TokenRepository(directory->get_database(), keys)
                                  .find_by_token(get_issued_value("expired-token"))
                                  .value();
  BOOST_TEST(join({expired.user, expired.source, expired.app, expired.label}, " ") ==
             "zoë accounts staff backup");
  BOOST_CHECK(expired.created == kWriteTime && expired.expires == kWriteTime + 1h + 1s);
}

BOOST_AUTO_TEST_CASE(second_factor_accepts_totp_and_unused_recovery_codes) {
  TotpService factors(directory->get_database(), keys);
  const auto accepts_code = [&](const std::string& code) {
    return std::holds_alternative<CodeAccepted>(factors.verify_code(make_zoe_identity(), code));
  };
  BOOST_TEST(factors.get_status(make_zoe_identity()).recovery_code_count == 9U);
  BOOST_TEST(
      accepts_code(Authenticator(get_issued_value("authenticator-key")).generate_next_code()));
  BOOST_TEST(accepts_code(get_issued_value("recovery-code")));
  BOOST_TEST(!accepts_code(get_issued_value("used-recovery-code")));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test::first_release
