#include <pty.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <boost/test/unit_test.hpp>
#include <climits>

#include "module/authn/totp/totp_service.h"
#include "tests/support/gate_logins.h"
#include "tests/support/users.h"

namespace sessiongate::test {
namespace {

struct RunningGateFixture {
  RunningGateFixture() { gate.start(); }

  [[nodiscard]] bool can_log_in(const std::string& user,
                                const std::string& password = kPassword) const {
    return !post_login(gate, user, password).get_session_cookie().empty();
  }

  // Runs the command `arguments`, asserts that it exits with `status`, and returns its stderr.
  [[nodiscard]] std::string get_command_errors(const CommandLine& arguments,
                                               const std::string& input = kPassword,
                                               int status = 1) const {
    const ProcessResult result = gate.run_command(arguments, input);
    BOOST_TEST(result.status == status, result.errors);
    return result.errors;
  }

  std::string create_token(const std::string& user, const CommandLine& options = {}) {
    return gate.run_command_checked(CommandLine{"token", "create", user, "--app", "wiki"} +
                                    options);
  }

  Memcached node;
  Gate gate{{.servers = {node.get_address()}}};
};

BOOST_FIXTURE_TEST_SUITE(user_commands, RunningGateFixture)

BOOST_AUTO_TEST_CASE(added_account_can_log_in_immediately) {
  gate.run_command_checked({"user", "add", "Zoë", "--group", "staff", "--group", "ops", "--name",
                            "Zoë Тест", "--email", "z@example.test", "--password-stdin"},
                           "\xEF\xBB\xBF two spaces \r\n");
  BOOST_TEST(is_cookie_accepted(gate, post_login(gate, "zoë", " two spaces ").get_session_cookie(),
                                "staff"));
  const std::string listing = gate.run_command_checked({"user", "list", "--json"});
  for (const char* part :
       {R"("user": "Zoë")", R"("name": "Zoë Тест")", "z@example.test", R"("ops")"}) {
    BOOST_TEST(contains(listing, part), listing);
  }
  BOOST_TEST(!contains(listing, "argon2"));
}

BOOST_AUTO_TEST_CASE(invalid_input_is_reported_and_adds_no_account) {
  gate.add_account("zed");
  const auto make_add_command = [](const CommandLine& extra_arguments) {
    return CommandLine{"user", "add", "--password-stdin"} + extra_arguments;
  };
  BOOST_TEST(contains(get_command_errors(make_add_command({"ZED"})), "zed exists already"));
  BOOST_TEST(contains(get_command_errors(make_add_command({"dee"}), "short\n"), "at least 8"));
  BOOST_TEST(contains(get_command_errors(make_add_command({"dee"}), ""), "at least 8"));
  BOOST_TEST(
      contains(get_command_errors(make_add_command({"dee"}), "Password1\n"), "a common one"));
  BOOST_TEST(
      contains(get_command_errors(make_add_command({"dee", "--name", "Dee Vrbanxic"}), "vrbanxic1"),
               "user's name"));
  BOOST_TEST(contains(get_command_errors({"user", "passwd", "zed", "--password-stdin"}, "iloveyou"),
                      "a common one"));
  BOOST_TEST(contains(get_command_errors(make_add_command({"dee"}), std::string(100'000, 'x')),
                      "longer than"));
  BOOST_TEST(
      contains(get_command_errors(make_add_command({"dee", "--group", "a,b"})), "no @ or comma"));
  BOOST_TEST(contains(get_command_errors(make_add_command({"dee", "--name", "a\r\nb"})),
                      "control character"));
  for (const char* name : {"@staff", "*", "a:b", " ", "a\nb"}) {
    BOOST_TEST(contains(get_command_errors(make_add_command({name})), "cannot be a name"));
  }
  BOOST_TEST(
      contains(get_command_errors({"user", "add", "dee"}, kPassword, 2), "--password-stdin"));
  BOOST_TEST(contains(get_command_errors({"user", "disable", "dee"}), "unknown"));
  BOOST_TEST(contains(get_command_errors({"user", "passwd", "ann", "--password-stdin"}),
                      "comes from htpasswd"));
  BOOST_TEST(contains(get_command_errors({"user", "remove", "ann"}), "user disable"));
  BOOST_TEST(split_lines(gate.run_command_checked({"user", "list"})).size() == 2);
}

BOOST_AUTO_TEST_CASE(terminal_prompts_twice_without_echo) {
  std::array<int, 2> pty_fds{};
  std::array<char, PATH_MAX> device{};
  check_syscall(openpty(pty_fds.data(), &pty_fds[1], device.data(), nullptr, nullptr), "openpty");
  const UniqueFd pty_master(pty_fds[0]);
  const UniqueFd pty_slave(pty_fds[1]);
  Process command({"sh", "-c", R"(exec "$@" <"$0")", device.data(),
                   get_build_path("bin/sessiongate"), "-c", gate.get_config_path(), "user", "add",
                   "zed"});
  const std::string line = std::string(kPassword) + '\n';
  for (const char* prompt : {"New password: ", "Once more: "}) {
    command.wait_until_ready([&] { return contains(command.get_stderr(), prompt); });
    BOOST_TEST(write(pty_master.get(), line.data(), line.size()) == std::ssize(line));
  }
  BOOST_TEST(command.wait() == 0);
  BOOST_TEST(can_log_in("zed"));

  std::string echoed(256, '\0');
  echoed.resize(check_syscall(
      static_cast<int>(read(pty_master.get(), echoed.data(), echoed.size())), "read"));
  BOOST_TEST(trim(echoed) == "");
  termios modes{};
  tcgetattr(pty_slave.get(), &modes);
  BOOST_TEST((modes.c_lflag & ECHO) != 0);
}

BOOST_AUTO_TEST_CASE(changes_that_reduce_access_revoke_sessions) {
  gate.add_account("zed", {"--group", "staff"});
  const std::string other_cookie = gate.create_session("bob");
  const auto revokes_sessions = [&](const CommandLine& arguments) {
    const std::string cookie = gate.create_session("zed");
    BOOST_TEST(is_cookie_accepted(gate, cookie));
    gate.run_command_checked(CommandLine{"user"} + arguments, "the next password");
    return !is_cookie_accepted(gate, cookie);
  };
  BOOST_TEST(!revokes_sessions({"set", "zed", "--name", "Zed", "--add-group", "staff"}));
  BOOST_TEST(revokes_sessions({"set", "Zed", "--remove-group", "staff"}));
  BOOST_TEST(!is_cookie_accepted(gate, gate.create_session("zed"), "staff"));
  BOOST_TEST(revokes_sessions({"passwd", "zed", "--password-stdin"}));
  BOOST_TEST(!can_log_in("zed"));
  BOOST_TEST(revokes_sessions({"disable", "ZED"}));
  BOOST_TEST(!can_log_in("zed", "the next password"));
  gate.run_command_checked({"user", "enable", "zed"});
  BOOST_TEST(can_log_in("zed", "the next password"));
  BOOST_TEST(revokes_sessions({"remove", "zed"}));
  BOOST_TEST(!can_log_in("zed", "the next password"));
  BOOST_TEST(is_cookie_accepted(gate, other_cookie));
}

BOOST_AUTO_TEST_CASE(disabled_htpasswd_user_stays_disabled_after_store_restart) {
  node.kill();
  BOOST_TEST(contains(get_command_errors({"user", "disable", "ann"}),
                      "Disabled ann, but sessions may remain valid"));
  node.restart();
  BOOST_TEST(wait_until([&] { return can_log_in("bob"); }));
  BOOST_TEST(!can_log_in("ann"));
  BOOST_TEST(contains(gate.run_command_checked({"user", "list"}), "ann"));
}

BOOST_AUTO_TEST_CASE(new_account_inherits_no_sessions_or_tokens_of_same_name) {
  const std::string cookie = gate.create_session("ann");
  const std::string token = create_token("ann");
  BOOST_TEST(is_token_accepted(gate, token));
  gate.add_account("ann");
  BOOST_TEST(!is_cookie_accepted(gate, cookie));
  BOOST_TEST(!is_token_accepted(gate, token));

  const std::string accounts_token = create_token("ann");
  BOOST_TEST(contains(gate.run_command_checked({"user", "remove", "ann"}),
                      "users.htpasswd can now log in"));
  gate.add_account("ann");
  BOOST_TEST(!is_token_accepted(gate, accounts_token));
}

BOOST_AUTO_TEST_CASE(reset_2fa_removes_factor_and_revokes_sessions) {
  BOOST_TEST(contains(get_command_errors({"user", "reset-2fa", "ann"}), "has no second factor"));
  const std::string cookie = gate.create_session("ann");
  ConfigFile config(gate.get_config_path());
  UserDirectory directory(config.get_root());
  const Keyring keys = Keyring::load(gate.get_directory().get_path("sessiongate.key"));
  TotpService factors(directory.get_database(), keys);
  const auto ann = std::get<Identity>(directory.find_user("ann"));
  const Enrolment enrollment = factors.begin_enrolment(ann, "test");
  std::ignore = factors.confirm_enrolment(
      ann, enrollment.ticket, run_process_checked({"oathtool", "--totp", "-b", enrollment.secret}));

  gate.run_command_checked({"user", "reset-2fa", "ann"});
  BOOST_TEST(!factors.get_status(ann).enrolled);
  BOOST_TEST(!is_cookie_accepted(gate, cookie));
}

BOOST_AUTO_TEST_CASE(database_created_by_root_gets_directory_owner) {
  Gate new_gate({.servers = {node.get_address()}});
  const uid_t owner = geteuid() == 0 ? 65534 : geteuid();
  check_syscall(chown(new_gate.get_directory().get_path().c_str(), owner, -1), "chown");
  new_gate.add_account("zed");
  struct stat file{};
  check_syscall(stat(new_gate.get_directory().get_path("accounts.db").c_str(), &file), "stat");
  BOOST_TEST(file.st_uid == owner);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(token_commands, RunningGateFixture)

BOOST_AUTO_TEST_CASE(revocation_applies_at_every_gate_when_command_returns) {
  const auto other = gate.start_peer();
  const std::string other_token = create_token("bob");
  const auto revokes_token = [&](const std::function<CommandLine(const std::string&)>& command) {
    const std::string token = create_token("ann");
    BOOST_TEST((is_token_accepted(gate, token) && is_token_accepted(*other, token)));
    gate.run_command_checked(command(token));
    return !is_token_accepted(gate, token) && !is_token_accepted(*other, token);
  };
  BOOST_TEST(revokes_token([&](const auto&) {
    return CommandLine{
        "token", "revoke",
        split_lines(gate.run_command_checked({"token", "list", "ann"})).at(1).substr(0, 16)};
  }));
  BOOST_TEST(
      revokes_token([](const auto& token) { return CommandLine{"token", "revoke", token}; }));
  BOOST_TEST(
      revokes_token([](const auto&) { return CommandLine{"token", "revoke", "--user", "Ann"}; }));
  BOOST_TEST(revokes_token([](const auto&) { return CommandLine{"user", "disable", "ann"}; }));
  BOOST_TEST(is_token_accepted(*other, other_token));
}

BOOST_AUTO_TEST_CASE(tokens_work_and_are_revoked_without_memcached) {
  const std::string token = create_token("ann");
  BOOST_TEST(is_token_accepted(gate, token));
  node.flush();
  BOOST_TEST(is_token_accepted(gate, token));
  node.kill();
  BOOST_TEST(is_token_accepted(gate, token));
  BOOST_TEST(is_token_accepted(gate, create_token("bob")));

  BOOST_TEST(contains(get_command_errors({"token", "revoke", token}), "unconfirmed"));
  BOOST_TEST(!is_token_accepted(gate, token));
}

BOOST_AUTO_TEST_CASE(create_prints_only_the_token_and_list_never_does) {
  const std::string token = create_token("Ann", {"--label", "Zoë's laptop", "--expires", "90d"});
  BOOST_TEST((token.starts_with("sgt_") && split_lines(token).size() == 1));
  BOOST_TEST(!is_token_accepted(gate, token, "staff"));
  const std::string listing = gate.run_command_checked({"token", "list", "--json"});
  BOOST_TEST(contains(listing, R"("label": "Zoë's laptop")"));
  BOOST_TEST(contains(listing, R"("expires": "2)"));
  BOOST_TEST(!contains(listing + gate.get_log(), token.substr(4, 20)));

  BOOST_TEST(
      contains(get_command_errors({"token", "create", "ann", "--app", "wik"}), "no [app.wik]"));
  BOOST_TEST(contains(get_command_errors({"token", "create", "dee", "--app", "wiki"}), "unknown"));
  BOOST_TEST(contains(
      get_command_errors({"token", "create", "ann", "--app", "wiki", "--expires", "90"}, "", 2),
      "90d"));
  BOOST_TEST(
      contains(get_command_errors({"token", "revoke", "0123456789abcdef"}), "no such token"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
