#include <boost/test/unit_test.hpp>
#include <filesystem>

#include "lib/base/text.h"
#include "tests/support/users.h"

namespace sessiongate::test {
namespace {

constexpr const char* kHash = "{SHA}mN7MYuzjmaIu0w1JDvMzvn/ec4U=";

BOOST_FIXTURE_TEST_SUITE(htpasswd_files, UserDirectoryFixture)

BOOST_AUTO_TEST_CASE(bom_line_endings_comments_and_separators_are_parsed) {
  for (const char* contents :
       {"ann:HASH",
        "\xEF\xBB\xBF"
        "ann:HASH\r\n",
        "# Staff\n\n  ann : HASH  \n\n", "bob:HASH\rann:HASH\r", "bob:HASH\rann:HASH\n",
        "ann:HASH:Ann's comment\n", "ann:HASH # Ann\n",
        "bob:HASH\n\xEF\xBB\xBF"
        "ann:HASH\n"}) {
    temp_directory.write("users.htpasswd", replace_all(contents, "HASH", kHash));
    BOOST_TEST(log_in("ann") == "ann staff", contents);
    BOOST_TEST(join(directory->check_sources(), "\n") == "");
  }
  for (const char* contents :
       {"staff: ann\r\nops:\tbob\tann\r\n", "staff:bob, ann\nops : ann,bob",
        "staff: bob \\\n  ann\n# admins: ann\nops: \"ann\"\nstaff: ann\n",
        "staff: ann\nops: ann\n# old\radmins: ann\n",
        "staff: ann\nops: ann\nadmins: bob # not ann\nroots: 'ann lee' anna\n"}) {
    temp_directory.write("groups", contents);
    BOOST_TEST(find("ann") == "ann staff,ops", contents);
  }
}

BOOST_AUTO_TEST_CASE(edited_or_replaced_file_is_reloaded_at_next_login) {
  const std::string path = temp_directory.get_path("users.htpasswd");
  BOOST_TEST(log_in("ann") == "ann staff");

  run_process_checked({"htpasswd", "-b", path, "ann", "a new password"});
  BOOST_TEST(log_in("ann") == "denied: wrong_password");
  BOOST_TEST(log_in("ann", "a new password") == "ann staff");

  std::filesystem::rename(temp_directory.write("next", make_htpasswd_line("eve")), path);
  BOOST_TEST(find("eve") == "eve");

  // Like rsync: the same size, and the old mtime restored.
  const auto modified = std::filesystem::last_write_time(path);
  temp_directory.write("users.htpasswd", make_htpasswd_line("ida"));
  std::filesystem::last_write_time(path, modified);
  BOOST_TEST(find("ida") == "ida");
  BOOST_TEST(find("eve") == "denied: unknown_user");
}

BOOST_AUTO_TEST_CASE(unreadable_file_is_unavailable_without_fallback_to_next_source) {
  temp_directory.write("others", make_htpasswd_line("bob"));
  configure(kHtpasswdSection + std::string("[[users]]\ntype = 'htpasswd'\nfile = 'others'\n"));
  std::filesystem::remove(temp_directory.get_path("groups"));
  BOOST_TEST(log_in("bob") == "unavailable");
  BOOST_TEST(contains(capture_config_error([&] { directory->open(); }),
                      temp_directory.get_path("groups")));

  temp_directory.write("groups", std::string("\xFF\xFEs\0t\0", 6));
  BOOST_TEST(contains(directory->check_sources().at(0), "UTF-16"));
  temp_directory.write("groups", "");
  BOOST_TEST(log_in("bob") == "bob");
}

BOOST_AUTO_TEST_CASE(malformed_line_is_reported_and_affects_no_other_user) {
  temp_directory.write("users.htpasswd", make_htpasswd_line("ann") +
                                             "no colon\neve:hunter22\nann:{PLAIN}second\n" +
                                             make_htpasswd_line("zo\xEB") + "bob:!" + kHash + "\n" +
                                             make_htpasswd_line("cy"));
  temp_directory.write("groups", "staff: ann\nops: Ann\nno colon\nb\xFCro: cy\n");
  BOOST_TEST(log_in("ann") == "ann staff");
  BOOST_TEST(log_in("ann", "second") == "denied: wrong_password");
  BOOST_TEST(log_in("eve", "hunter22") == "denied: wrong_password");
  BOOST_TEST(log_in("bob") == "denied: disabled");
  BOOST_TEST(log_in("cy") == "denied: bad_identity");

  const std::string report = join(directory->check_sources(), "\n");
  for (const char* part :
       {"users.htpasswd:2: expected NAME:HASH", "users.htpasswd:3: \"eve\" cannot",
        "users.htpasswd:4: \"ann\" is listed again", "users.htpasswd:5: the name",
        "groups:3: expected GROUP", "groups:4: the members", "spell it \"ann\""}) {
    BOOST_TEST(contains(report, part), part << " in " << report);
  }
  BOOST_TEST(!contains(report, "hunter22"));
}

BOOST_AUTO_TEST_CASE(names_differing_only_in_case_are_distinct_users) {
  temp_directory.write("users.htpasswd", make_htpasswd_line("ann") + "Ann:{PLAIN}the other one\n");
  BOOST_TEST(log_in("ann") == "ann staff");
  BOOST_TEST(log_in("Ann", "the other one") == "Ann");
  BOOST_TEST(log_in("Ann") == "denied: wrong_password");
  BOOST_TEST(log_in("ANN").starts_with("denied"));

  edit_user("Ann", [](UserRecord& record) { record.disabled = true; });
  BOOST_TEST(find("Ann") == "denied: disabled");
  BOOST_TEST(find("ann") == "ann staff");
}

BOOST_AUTO_TEST_CASE(lookup_succeeds_with_100000_users) {
  std::string users;
  std::string group = "all:";
  for (int number = 0; number < 100'000; ++number) {
    users += make_htpasswd_line("u" + std::to_string(number));
    group += " u" + std::to_string(number);
  }
  temp_directory.write("users.htpasswd", users);
  temp_directory.write("groups", group);
  for (int number = 99; number < 100'000; number += 100) {
    const std::string user = "u" + std::to_string(number);
    BOOST_TEST_REQUIRE(find(user) == user + " all");
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
