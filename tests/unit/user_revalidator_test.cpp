#include "module/accounts/revalidation/user_revalidator.h"

#include <boost/test/unit_test.hpp>
#include <filesystem>

#include "tests/support/users.h"

namespace sessiongate::test {
namespace {

struct RevalidationFixture : UserStoreFixture {
  void start_session(const Identity& user) const {
    BOOST_TEST_REQUIRE(std::holds_alternative<CreatedSession>(sessions->create_session(user, {})));
  }

  [[nodiscard]] std::size_t count_sessions(std::string_view user) const {
    return std::get<std::vector<Session>>(sessions->list_user_sessions(user)).size();
  }

  void run_two_passes() {
    revalidator.run_pass({});
    revalidator.run_pass({});
  }

  RevalidationFixture() {
    start_session(ann);
    start_session(log_in_checked("bob"));
    BOOST_TEST_REQUIRE(std::holds_alternative<std::string>(tokens.create(ann, {"wiki"})));
    run_two_passes();
  }

  Identity ann = log_in_checked("ann");
  TokenRepository tokens{directory->get_database(), keys};
  UserRevalidator revalidator{*directory, *sessions, keys};
};

BOOST_FIXTURE_TEST_SUITE(user_revalidation, RevalidationFixture)

BOOST_AUTO_TEST_CASE(user_removal_revokes_sessions_and_tokens_within_five_minutes) {
  temp_directory.write("users.htpasswd", make_htpasswd_line("bob"));
  const auto confirmation_delay = revalidator.run_pass({});
  const auto next_pass_delay = revalidator.run_pass({});
  BOOST_CHECK(confirmation_delay + next_pass_delay < std::chrono::minutes(5));
  BOOST_TEST(count_sessions("ann") == 0);
  BOOST_TEST(tokens.list_by_user(ann).empty());
  BOOST_TEST(count_sessions("bob") == 1);
}

BOOST_AUTO_TEST_CASE(group_change_revokes_only_sessions_with_old_groups) {
  temp_directory.write("groups", "ops: ann\n");
  start_session(log_in_checked("ann"));
  run_two_passes();
  BOOST_TEST(count_sessions("ann") == 1);
  BOOST_TEST(tokens.list_by_user(ann).size() == 1);
}

BOOST_AUTO_TEST_CASE(session_stepped_up_long_after_login_is_revalidated) {
  const auto lifetime = sessions->get_options().remembered_limits.max_lifetime;
  edit_user("bob", [&](UserRecord& record) { record.last_login -= 2 * lifetime; });
  temp_directory.write("users.htpasswd", make_htpasswd_line("ann"));
  run_two_passes();
  BOOST_TEST(count_sessions("bob") == 0);
}

BOOST_AUTO_TEST_CASE(group_added_and_removed_between_passes_revokes_session) {
  temp_directory.write("groups", "staff: ann\nadmins: bob\n");
  start_session(log_in_checked("bob"));
  temp_directory.write("groups", "staff: ann\n");
  run_two_passes();
  BOOST_TEST(count_sessions("bob") == 1);
}

BOOST_AUTO_TEST_CASE(outage_or_file_rewrite_revokes_nothing) {
  std::filesystem::remove(temp_directory.get_path("users.htpasswd"));
  run_two_passes();
  temp_directory.write("users.htpasswd", "");
  revalidator.run_pass({});
  temp_directory.write("users.htpasswd", make_htpasswd_line("ann") + make_htpasswd_line("bob"));
  run_two_passes();
  BOOST_TEST(count_sessions("ann") == 1);
  BOOST_TEST(tokens.list_by_user(ann).size() == 1);
}

BOOST_AUTO_TEST_CASE(disabled_user_with_remaining_sessions_is_revoked) {
  edit_user("ann", [](UserRecord& record) { record.disabled = true; });
  run_two_passes();
  BOOST_TEST(count_sessions("ann") == 0);
  BOOST_TEST(tokens.list_by_user(ann).size() == 1);
}

BOOST_AUTO_TEST_CASE(reassigned_name_revokes_all_but_native_handler_sessions) {
  start_session({"bob"});
  add_account({"bob"});
  log_in_checked("bob");
  run_two_passes();
  const auto remaining_sessions =
      std::get<std::vector<Session>>(sessions->list_user_sessions("bob"));
  BOOST_TEST_REQUIRE(remaining_sessions.size() == 1);
  BOOST_TEST(remaining_sessions.front().source().empty());
}

BOOST_AUTO_TEST_CASE(pass_without_changes_makes_no_store_reads) {
  const std::uint64_t before = node.get_statistic("cmd_get");
  run_two_passes();
  BOOST_TEST(node.get_statistic("cmd_get") == before);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
