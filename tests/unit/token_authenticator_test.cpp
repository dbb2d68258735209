#include "module/authn/api_token/token_authenticator.h"

#include <boost/test/unit_test.hpp>

#include "module/authn/api_token/token_repository.h"
#include "tests/support/users.h"

namespace sessiongate::test {
namespace {

std::string describe_result(const SessionLookupResult& checked) {
  if (const auto* session = std::get_if<Session>(&checked.lookup))
    return format_lookup(session->identity());
  return std::holds_alternative<NoSession>(checked.lookup) ? "nobody" : "unavailable";
}

struct TokenFixture : UserStoreFixture {
  std::string create_token(const Identity& user, const TokenRequest& request = {"wiki"}) {
    return std::get<std::string>(tokens.create(user, request));
  }

  // Authenticates `text` at a gate with an empty cache.
  std::string authenticate_uncached(const std::string& text) {
    const auto gate = open_directory();
    return describe_result(TokenAuthenticator(*gate, *sessions, keys).authenticate(text, "wiki"));
  }

  void corrupt_database() { temp_directory.write("accounts.db", std::string(4096, 'x')); }

  Identity ann = log_in_checked("ann");
  TokenRepository tokens{directory->get_database(), keys};
  TokenAuthenticator authenticator{*directory, *sessions, keys};
  std::string token = create_token(ann);
};

BOOST_FIXTURE_TEST_SUITE(token_checks, TokenFixture)

BOOST_AUTO_TEST_CASE(token_is_valid_for_one_app_and_is_cached) {
  BOOST_TEST(is_token(token));
  BOOST_TEST(!contains(read_file(temp_directory.get_path("accounts.db")), token.substr(4)));
  BOOST_TEST(!authenticator.authenticate_from_cache(token, "wiki").has_value());
  BOOST_TEST(wait_until([&] {
    sessions->renew_lease();
    BOOST_TEST(describe_result(authenticator.authenticate(token, "wiki")) == "ann staff");
    return describe_result(authenticator.authenticate_from_cache(token, "wiki")
                               .value_or(SessionLookupResult{NoSession{}})) == "ann staff";
  }));
  BOOST_TEST(describe_result(authenticator.authenticate(token, "git")) == "nobody");
}

BOOST_AUTO_TEST_CASE(invalid_token_is_rejected_without_database_access) {
  corrupt_database();
  BOOST_TEST(describe_result(authenticator.authenticate(token, "wiki")) == "unavailable");
  for (std::size_t offset = 0; offset < token.size(); ++offset) {
    std::string changed = token;
    changed[offset] = changed[offset] == 'A' ? 'B' : 'A';
    for (const std::string& invalid_token : {changed, token.substr(0, offset), token + 'A'}) {
      BOOST_TEST(describe_result(authenticator.authenticate_from_cache(invalid_token, "wiki")
                                     .value_or(SessionLookupResult{Unavailable{}})) == "nobody");
    }
  }
}

BOOST_AUTO_TEST_CASE(expired_token_is_rejected) {
  const std::string short_lived_token =
      create_token(ann, {.app = "wiki", .lifetime = std::chrono::seconds(1)});
  BOOST_TEST(authenticate_uncached(create_token(
                 ann, {.app = "wiki", .lifetime = std::chrono::hours(1)})) == "ann staff");
  BOOST_TEST(wait_until([&] {
    return describe_result(authenticator.authenticate(short_lived_token, "wiki")) == "nobody";
  }));
}

BOOST_AUTO_TEST_CASE(token_tracks_its_user_and_is_invalid_for_reused_name) {
  temp_directory.write("groups", "ops: ann");
  BOOST_TEST(authenticate_uncached(token) == "ann ops");
  temp_directory.write("groups",
                       std::string(2, '\0'));  // Unreadable, so the recorded groups apply.
  BOOST_TEST(authenticate_uncached(token) == "ann staff");
  temp_directory.write("groups", "");

  edit_user("ann", [](UserRecord& record) { record.disabled = true; });
  BOOST_TEST(authenticate_uncached(token) == "nobody");
  edit_user("ann", [](UserRecord& record) { record.disabled = false; });
  BOOST_TEST(authenticate_uncached(token) == "ann");

  temp_directory.write("users.htpasswd", "");
  BOOST_TEST(authenticate_uncached(token) == "nobody");
  add_account({"ann"});
  BOOST_TEST(authenticate_uncached(token) == "nobody");
}

BOOST_AUTO_TEST_CASE(external_user_token_requires_login_within_30_days) {
  const auto dee =
      std::get<Identity>(directory->allow_external_user({.user = "dee", .source = "oidc:corp"}));
  const std::string dee_token = create_token(dee);
  BOOST_TEST(authenticate_uncached(dee_token) == "dee");
  edit_user("dee", [](UserRecord& record) { record.last_login -= std::chrono::days(31); });
  BOOST_TEST(authenticate_uncached(dee_token) == "nobody");
}

BOOST_AUTO_TEST_CASE(token_count_is_limited_and_label_is_validated) {
  BOOST_TEST(std::holds_alternative<Refused>(tokens.create(ann, {"wiki", "two\nlines"})));
  for (std::size_t token_count = 1; token_count < TokenRepository::kMaxTokensPerUser; ++token_count)
    create_token(ann);
  BOOST_TEST(std::holds_alternative<Refused>(tokens.create(ann, {"wiki"})));
  tokens.revoke(tokens.list_by_user(ann).at(0));
  BOOST_TEST(is_token(create_token(ann)));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
