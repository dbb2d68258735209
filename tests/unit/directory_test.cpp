#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <ctime>
#include <filesystem>
#include <map>
#include <ranges>

#include "tests/support/users.h"

namespace sessiongate::test {
namespace {

constexpr const char* kSecondFile = "[[users]]\ntype = 'htpasswd'\nfile = 'others'\n";

// Returns the CPU time of `call`, which varies far less under load than wall-clock time.
double measure_cpu_time(const std::function<void()>& call) {
  const std::clock_t before = std::clock();
  call();
  return static_cast<double>(std::clock() - before);
}

BOOST_FIXTURE_TEST_SUITE(user_directory, UserDirectoryFixture)

BOOST_AUTO_TEST_CASE(database_is_created_on_first_use_with_mode_0600) {
  namespace fs = std::filesystem;
  configure("[accounts]\ndatabase = 'sqlite:a folder=x/accounts.db'");
  BOOST_TEST(contains(directory->check_sources().at(0), "cannot write"));
  fs::create_directory(temp_directory.get_path("a folder=x"));
  const std::string path = temp_directory.get_path("a folder=x/accounts.db");
  BOOST_TEST(directory->check_sources().empty());
  BOOST_TEST(!fs::exists(path));

  BOOST_TEST(count_in_parallel(8, [&](int) {
               return format_lookup(open_directory()->find_user("ann")) == "denied: unknown_user";
             }) == 8);
  BOOST_TEST(fs::file_size(path) > 0);
  BOOST_CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}

BOOST_AUTO_TEST_CASE(newer_or_corrupt_database_is_unavailable) {
  directory->get_database().execute_statement("UPDATE sessiongate_schema SET version = 999", {});
  BOOST_TEST(log_in("ann") == "unavailable");
  BOOST_TEST(contains(capture_config_error([&] { directory->open(); }), "newer sessiongate"));

  const std::string garbage(4096, 'x');
  temp_directory.write("accounts.db", garbage);
  BOOST_TEST(log_in("ann") == "unavailable");
  BOOST_TEST(read_file(temp_directory.get_path("accounts.db")) == garbage);
}

BOOST_AUTO_TEST_CASE(missing_database_is_unavailable_until_restored) {
  edit_user("ann", [](UserRecord& record) { record.disabled = true; });
  std::filesystem::rename(temp_directory.get_path("accounts.db"),
                          temp_directory.get_path("backup.db"));
  BOOST_TEST(log_in("ann") == "unavailable");
  configure(kHtpasswdSection);  // As after a restart.
  BOOST_TEST(log_in("ann") == "unavailable");
  std::filesystem::rename(temp_directory.get_path("backup.db"),
                          temp_directory.get_path("accounts.db"));
  BOOST_TEST(log_in("ann") == "denied: disabled");
  BOOST_TEST(log_in("bob") == "bob");
}

BOOST_AUTO_TEST_CASE(lost_database_is_recreated_only_after_marker_file_is_deleted) {
  namespace fs = std::filesystem;
  const std::string config = "[accounts]\ndatabase = 'sqlite:state/people.db'\n";
  fs::create_directory(temp_directory.get_path("state"));
  configure(config + kHtpasswdSection);
  edit_user("ann", [](UserRecord& record) { record.disabled = true; });
  BOOST_TEST(fs::exists(temp_directory.get_path("state/accounts.created")));

  fs::remove_all(temp_directory.get_path("state"));
  fs::create_directory(temp_directory.get_path("state"));
  const std::string remedy =
      "delete " + temp_directory.get_path("accounts.created") + " and restart";
  BOOST_TEST(contains(open_directory()->check_sources().at(0), remedy));
  BOOST_TEST(contains(capture_config_error([&] { open_directory()->open(); }), remedy));
  BOOST_TEST(format_lookup(open_directory()->find_user("ann")) == "unavailable");

  fs::remove(temp_directory.get_path("accounts.created"));
  BOOST_TEST(find("ann") == "unavailable");
  BOOST_TEST(format_lookup(open_directory()->find_user("ann")) == "ann staff");
}

BOOST_AUTO_TEST_CASE(changed_database_path_does_not_enable_disabled_user) {
  configure(kHtpasswdSection);
  edit_user("ann", [](UserRecord& record) { record.disabled = true; });
  configure(std::string("[accounts]\ndatabase = 'sqlite:acounts.db'\n") + kHtpasswdSection);
  BOOST_TEST(contains(open_directory()->check_sources().at(0), "was in use before"));
  BOOST_TEST(log_in("ann") == "unavailable");
}

BOOST_AUTO_TEST_CASE(account_fields_round_trip) {
  const Identity account{"o'hara", {"b", "a"}, "Zoë Тест <b>", "z@example.test", "accounts"};
  add_account(account);
  BOOST_CHECK(log_in_checked("o'hara") == account);
  BOOST_TEST(log_in("o'hara", "wrong") == "denied: wrong_password");
  BOOST_TEST(log_in("' OR ''='") == "denied: unknown_user");
}

BOOST_AUTO_TEST_CASE(user_name_case_whitespace_and_unicode_are_normalized) {
  add_account({"zoë"}, "crème brûlée");
  for (const char* typed : {"Ann ", " ANN", "ann\u00A0", "a\u200Bnn"}) {
    BOOST_TEST(log_in(typed) == "ann staff");
  }
  BOOST_TEST(log_in("Zoe\u0308 ", "cre\u0300me bru\u0302le\u0301e") == "zoë");
  for (const std::string& other :
       {std::string("zoe"), std::string("änn"), std::string("an n"), std::string("ann\0x", 5),
        std::string("ann\xFF"), std::string(), std::string(100'000, 'a')}) {
    BOOST_TEST(find(other) == "denied: unknown_user");
  }
}

BOOST_AUTO_TEST_CASE(first_source_with_name_takes_precedence_in_any_spelling) {
  temp_directory.write("others", "Ann:{PLAIN}the other one\n" + make_htpasswd_line("dee"));
  configure(std::string(kHtpasswdSection) + kSecondFile);
  BOOST_TEST(log_in("Ann", "the other one") == "denied: wrong_password");
  BOOST_TEST(log_in_checked("dee").source == "htpasswd:others");

  add_account({"bob"}, "the account's own");
  BOOST_TEST(log_in("bob") == "denied: wrong_password");
}

BOOST_AUTO_TEST_CASE(login_binds_name_to_its_source) {
  temp_directory.write("others", make_htpasswd_line("dee") + "ann:{PLAIN}a pretender\n");
  configure(std::string(kHtpasswdSection) + kSecondFile);
  log_in_checked("ann");
  log_in_checked("dee");

  temp_directory.write("users.htpasswd", "dee:{PLAIN}a pretender\n");
  BOOST_TEST(log_in("dee", "a pretender") == "denied: wrong_password");
  BOOST_TEST(log_in("dee") == "dee");
  BOOST_TEST(log_in("ann", "a pretender") == "denied: removed_at_source");

  configure(kSecondFile);  // A source that is no longer configured owns no names.
  BOOST_TEST(log_in("ann", "a pretender") == "ann");
}

BOOST_AUTO_TEST_CASE(denied_logins_use_equal_cpu_time) {
  run_process_checked(
      {"htpasswd", "-bBC", "11", temp_directory.get_path("users.htpasswd"), "slow", kPassword});
  add_account({"zed"});
  edit_user("bob", [](UserRecord& record) { record.disabled = true; });
  // Other processes can only increase a measurement, so use each user's minimum.
  std::map<std::string, double> min_cpu_times;
  const auto measure_all_users = [&] {
    for (const char* user : {"nobody", "ann", "slow", "zed", "bob"}) {
      const double cpu_time =
          measure_cpu_time([&] { BOOST_TEST(log_in(user, "wrong").starts_with("denied")); });
      double& min_cpu_time = min_cpu_times.try_emplace(user, cpu_time).first->second;
      min_cpu_time = std::min(min_cpu_time, cpu_time);
    }
  };
  const auto are_times_similar = [&] {
    const auto [low, high] = std::ranges::minmax(min_cpu_times | std::views::values);
    return high < 1.5 * low;
  };
  for (int round = 0; round < 3 || (round < 10 && !are_times_similar()); ++round)
    measure_all_users();
  BOOST_TEST(are_times_similar());
}

BOOST_AUTO_TEST_CASE(login_revalidation_detects_concurrent_account_changes) {
  add_account({"zed", {"staff"}});
  PasswordFingerprint fingerprint;
  const auto zed = std::get<Identity>(directory->authenticate("zed", kPassword, &fingerprint));
  BOOST_TEST(format_lookup(directory->revalidate_login(zed, &fingerprint)) == "zed staff");
  add_account({"zed", {"staff"}}, "another password");
  BOOST_TEST(format_lookup(directory->revalidate_login(zed, &fingerprint)) ==
             "denied: password_changed");
  edit_user("zed", [](UserRecord& record) { record.identity.groups = {}; });
  BOOST_TEST(format_lookup(directory->revalidate_login(zed)) == "denied: regrouped");

  const Identity ann = log_in_checked("ann");
  BOOST_TEST(format_lookup(directory->revalidate_login(ann)) == "ann staff");
  edit_user("ann", [](UserRecord& record) { record.disabled = true; });
  BOOST_TEST(format_lookup(directory->revalidate_login(ann)) == "denied: disabled");
  BOOST_TEST(log_in("Ann") == "denied: disabled");
}

BOOST_AUTO_TEST_CASE(password_change_requires_account_and_old_password) {
  add_account({"zed"});
  const char* new_password = "a better password";
  BOOST_TEST(
      std::holds_alternative<Denied>(directory->change_password("zed", "wrong", new_password)));
  BOOST_TEST(
      std::holds_alternative<Refused>(directory->change_password("zed", kPassword, "short")));
  BOOST_TEST(
      std::holds_alternative<Refused>(directory->change_password("ann", kPassword, new_password)));
  BOOST_TEST(
      std::holds_alternative<Identity>(directory->change_password("zed", kPassword, new_password)));
  BOOST_TEST(log_in("zed") == "denied: wrong_password");
  BOOST_TEST(log_in("zed", new_password) == "zed");
}

BOOST_AUTO_TEST_CASE(external_user_cannot_claim_owned_name) {
  const auto allow_user = [&](const char* user, const char* source, const char* subject) {
    return format_lookup(directory->allow_external_user(
        {.user = user, .groups = {"guests"}, .source = source}, subject));
  };
  const std::string taken = "denied: name_belongs_to_another";
  BOOST_TEST(allow_user("Ann", "oidc:corp", "1") == taken);
  BOOST_TEST(allow_user("dee", "oidc:corp", "2") == "dee guests");
  BOOST_TEST(allow_user("dee", "oidc:corp", "2") == "dee guests");
  BOOST_TEST(allow_user("dee", "oidc:corp", "3") == taken);
  BOOST_TEST(allow_user("dee", "app:wiki", "2") == taken);
  BOOST_TEST(allow_user("eve", "app:wiki", "") == "eve guests");
  BOOST_TEST(allow_user("Eve", "app:wiki", "") == taken);
  BOOST_TEST(allow_user("fay", "accounts", "") == "denied: bad_source");
  BOOST_TEST(allow_user("fay\r\nRemote-User: ann", "app:wiki", "") == "denied: bad_identity");

  temp_directory.write("users.htpasswd", make_htpasswd_line("dee"));
  BOOST_TEST(log_in("dee") == "denied: wrong_password");
  edit_user("dee", [](UserRecord& record) { record.disabled = true; });
  BOOST_TEST(allow_user("dee", "oidc:corp", "2") == "denied: disabled");
}

BOOST_AUTO_TEST_CASE(config_error_names_key_and_omits_password) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"[accounts]\ndatabase = 'mysql://u:se@cret@db/x'", "toml:2: accounts.database must be"},
      {"[[users]]\ntype = 'nis'", "toml:2: users.type must be"},
      {std::string(kSecondFile) + kSecondFile, "users.name must tell"},
      {"[[users]]\ntype = 'sql'\ndatabase = 'sqlite:x'\nuser_query = 'SELECT 1'", "with :user"},
      {"[[users]]\ntype = 'ldap'\nbase = 'o=x'\nservers = ['dc1']", "users.servers must"},
      {"[[users]]\ntype = 'ldap'\nbind_dn = 'cn=x'", "go together"},
      {"[[users]]\ntype = 'ldap'\nuser_filter = '(uid=%s)'", "takes no placeholder"}};
  for (const auto& test_case : cases) {
    const std::string error = capture_config_error([&] { configure(test_case.first); });
    BOOST_TEST(contains(error, test_case.second), error);
    BOOST_TEST(!contains(error, "cret"));
  }
}

BOOST_AUTO_TEST_CASE(database_tls_is_default_except_for_local_host) {
  const auto uses_tls = [&](const std::string& host) {
    configure("[accounts]\ndatabase = 'postgresql://u@" + host + "/x'");  // Connects to nothing.
    return directory->get_database().get_settings().tls;
  };
  BOOST_TEST(uses_tls("db.example.test"));
  BOOST_TEST(uses_tls("127.example.test"));
  BOOST_TEST(uses_tls("127.0.0.1.1"));
  BOOST_TEST(!uses_tls("[::1]:1"));
  BOOST_TEST(!uses_tls("%2Fsome%2Fsocket"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
