#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/doctor.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

SiteConfig make_audit_config(const std::string& format) {
  return {.gate = {.tables = "[audit]\nfile = \"audit.log\"\nformat = \"" + format + '"'}};
}

// Runs failed and successful logins, a logout and session commands. Returns the audit file's
// content.
std::string generate_audit_events(Site& site) {
  const std::string path = site.gate.get_directory().get_path("audit.log");
  const auto fail_login = [&](const std::string& name) {
    BOOST_TEST(
        site.post("/_gate/login", {{"username", name}, {"password", "secret-guess"}}).status ==
        401);
  };
  fail_login("ann");
  fail_login("secret-typed-as-name\nlogin_failed address=\"127.9.9.9\"");
  const std::string cookie = site.log_in("ann");
  BOOST_TEST(site.post("/_gate/logout", {}, cookie).status == 303);
  BOOST_TEST_REQUIRE(wait_until([&] { return contains(read_file(path), "logout"); }));
  site.gate.run_command_checked({"session", "list", "bob"});
  site.gate.run_command_checked({"session", "revoke", "--user", "bob"});
  BOOST_TEST(site.gate.run_command({"session", "revoke", cookie}).status == 1);

  const std::string text = read_file(path);
  BOOST_TEST(!contains(text + site.gate.get_log(), "secret-"));
  BOOST_TEST(!contains(text + site.gate.get_log(), cookie.substr(cookie.size() - 20)));
  BOOST_TEST(run_process_checked({"/usr/bin/fail2ban-regex", "-o", "ip", path,
                                  get_source_path("examples/monitoring/fail2ban-filter.conf")}) ==
             "127.0.0.1\n127.0.0.1\n");
  return text;
}

std::string read_audit_file(const Gate& gate) {
  return read_file(gate.get_directory().get_path("audit.log"));
}

std::string create_token(Gate& gate) {
  return split_lines(gate.run_command_checked({"token", "create", "ann", "--app", "wiki"})).at(0);
}

// The last 20 bytes, which identify a secret with or without its prefix.
std::string get_suffix(const std::string& secret) { return secret.substr(secret.size() - 20); }

BOOST_AUTO_TEST_SUITE(audit_log)

BOOST_AUTO_TEST_CASE(events_are_written_as_text) {
  Site site(Frontend::kNginx, make_audit_config("text"));
  const std::vector<std::string> lines = split_lines(generate_audit_events(site));
  BOOST_TEST_REQUIRE(lines.size() == 6U);
  BOOST_TEST(contains(lines[0], R"(Z login_failed address="127.0.0.1" user="ann" reason=)"));
  BOOST_TEST(contains(lines[2], R"(Z login address="127.0.0.1" user="ann" session=)"));
  BOOST_TEST(contains(lines[3], R"(Z logout address="127.0.0.1" user="ann" session=)"));
  BOOST_TEST(contains(lines[4], R"(command="session revoke --user bob" result="done")"));
  BOOST_TEST(contains(lines[5], R"(result="failed")"));
}

BOOST_AUTO_TEST_CASE(events_are_written_as_json) {
  Site site(Frontend::kNginx, make_audit_config("json"));
  std::string events;
  for (const std::string& line : split_lines(generate_audit_events(site))) {
    events += nlohmann::json::parse(line).at("event").get<std::string>() + ' ';
  }
  BOOST_TEST(events == "login_failed login_failed login logout command command ");
}

BOOST_AUTO_TEST_CASE(blocked_audit_file_does_not_block_login_or_authorization) {
  Site site(Frontend::kNginx, make_audit_config("text"));
  const std::string path = site.gate.get_directory().get_path("audit.log");
  BOOST_TEST_REQUIRE(mkfifo(path.c_str(), 0600) == 0);  // Opening it waits for a reader.
  for (int login = 0; login < 3; ++login) {
    BOOST_TEST(site.get("/wiki/", site.log_in("ann")).status == 200);
  }
  BOOST_TEST(contains(run_process_checked({"head", "-n1", path}), "login"));
  site.gate.get_process().stop(SIGKILL);
}

BOOST_AUTO_TEST_CASE(blocked_log_does_not_block_authorization) {
  Cluster nodes(1);
  Gate gate({.servers = nodes.get_addresses()});
  Process server({"sh", "-c", R"("$@" 2>&1 | sleep 600)", "-", get_build_path("bin/sessiongate"),
                  "-c", gate.get_config_path(), "serve"});
  server.wait_until_ready([&] { return accepts_connections(gate.get_unix_address()); });
  // Several times more lines than the pipe and the gate's log queue hold.
  int denied_count = 0;
  for (int check = 0; check < 6000; ++check)
    denied_count += gate.authorize("wiki", "").status == 401 ? 1 : 0;
  BOOST_TEST(denied_count == 6000);
  BOOST_TEST(gate.authorize("wiki", gate.create_session("ann")).status == 204);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(audit_coverage)

BOOST_AUTO_TEST_CASE(commands_are_recorded_without_an_audit_section) {
  const Memcached node;
  Gate gate({.servers = {node.get_address()}});
  gate.run_command_checked({"user", "disable", "bob"});
  BOOST_TEST(contains(read_file(gate.get_directory().get_path("commands.log")),
                      R"(Z command command="user disable bob" result="done" uid=)"));
}

BOOST_AUTO_TEST_CASE(a_command_whose_output_pipe_is_closed_is_recorded) {
  const Memcached node;
  Gate gate({.servers = {node.get_address()}, .tables = "[audit]\nfile = 'audit.log'"});
  // The loop ends once the reader has closed the pipe. 60 cookies overflow the stdio buffer.
  run_process_checked(CommandLine{"sh", "-c", R"({ while (echo); do :; done; "$@"; } | true)", "sh",
                                  get_build_path("bin/sessiongate"), "-c", gate.get_config_path(),
                                  "session", "create"} +
                      CommandLine(60, "ann"));
  BOOST_TEST(contains(read_audit_file(gate), R"(command="session create )"));
}

BOOST_AUTO_TEST_CASE(a_command_that_a_signal_interrupts_after_its_change_is_recorded) {
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP}) {
    Memcached node;
    Gate gate({.servers = {node.get_address()},
               .tables = "[audit]\nfile = 'audit.log'",
               .store_timeout = "60s"});
    gate.run_command_checked({"user", "enable", "bob"});
    node.pause();
    Process command({get_build_path("bin/sessiongate"), "-c", gate.get_config_path(), "user",
                     "disable", "bob"});
    command.wait_until_ready(
        [&] { return contains(gate.run_command_checked({"user", "list"}), "bob"); });
    BOOST_TEST(command.stop(signal_number) == 128 + signal_number);
    const std::vector<std::string> events = split_lines(read_audit_file(gate));
    BOOST_TEST_REQUIRE(events.size() == 2U);
    BOOST_TEST(contains(events[1], R"(command="user disable bob" result="interrupted")"));
  }
}

BOOST_AUTO_TEST_CASE(a_user_whose_name_resembles_a_token_is_named_in_events) {
  const std::string user = "sgt_bartholomew_jones";
  Site site(Frontend::kNginx);
  site.gate.get_directory().write("users.htpasswd", make_htpasswd_line(user));
  BOOST_TEST(site.get("/wiki/", site.log_in(user)).status == 200);
  BOOST_TEST(site.gate.stop() == 0);
  BOOST_TEST(
      contains(site.gate.get_log(), fmt::format(R"(login address="127.0.0.1" user="{}")", user)));
}

BOOST_AUTO_TEST_CASE(revocation_without_a_quorum_is_recorded_as_unconfirmed) {
  Memcached node;
  Gate gate({.servers = {node.get_address()}, .tables = "[audit]\nfile = 'audit.log'"});
  create_token(gate);
  node.kill();
  for (const char* group : {"session", "token"}) {
    BOOST_TEST(gate.run_command({group, "revoke", "--user", "ann"}).status == 1);
    BOOST_TEST(contains(read_audit_file(gate),
                        fmt::format(R"({} revoke --user ann" result="unconfirmed")", group)),
               read_audit_file(gate));
  }
}

BOOST_AUTO_TEST_CASE(doctor_records_the_start_and_the_end_of_its_session) {
  Site site(Frontend::kNginx, make_audit_config("json"));
  BOOST_TEST(run_doctor(site, "/wiki/").status == 0);
  const std::vector<std::string> lines = split_lines(read_audit_file(site.gate));
  BOOST_TEST_REQUIRE(lines.size() == 2U);
  const auto created = nlohmann::json::parse(lines[0]);
  const auto revoked = nlohmann::json::parse(lines[1]);
  BOOST_TEST(created.at("event") == "session_created");
  BOOST_TEST(revoked.at("event") == "revocation");
  BOOST_TEST(created.at("session") == revoked.at("session"));
  for (const nlohmann::json& event : {created, revoked}) {
    BOOST_TEST(event.at("user") == "ann");
    BOOST_TEST(event.at("result") == "done");
    BOOST_TEST(event.at("uid") == std::to_string(getuid()));
  }
}

BOOST_AUTO_TEST_CASE(secrets_in_arguments_reach_neither_the_audit_file_nor_an_error_message) {
  const Memcached node;
  Gate gate({.servers = {node.get_address()}, .tables = "[audit]\nfile = 'audit.log'"});
  const std::string token = create_token(gate);
  const std::string cookie = gate.create_session("ann");
  std::string errors;
  for (const CommandLine& arguments : std::vector<CommandLine>{
           {"token", "create", "ann", "--app", "wiki", "--label", "was " + token},
           {"token", "create", "ann", "--app", token},
           {"token", "revoke", token.substr(4)},
           {"token", "revoke", "--user", "ann:" + token},
           {"token", "revoke", " " + token},
           {"token", "revoke", "an-id", token},
           {"token", token},
           {"session", "create", "ann", cookie},
           {"user", "disable", "Bearer " + token},
           {"user", "add", "dee", "mistyped-password"},
           {"user", "add", "dee", "--password=mistyped-password"},
           {"user", "add", "dee", "--password-stdin=mistyped-password"},
           {"session", "revoke", "mistyped-password"}}) {
    errors += gate.run_command(arguments).errors;
  }
  BOOST_TEST(!contains(errors, "mistyped-password"), errors);
  BOOST_TEST(contains(errors, "--password"), errors);
  BOOST_TEST(gate.run_command({"user", "passwd", "mistyped-password"}).status == 1);
  BOOST_TEST(gate.run_command({"user", "passwd", "bob"}).status == 1);

  const std::string events = read_audit_file(gate);
  BOOST_TEST_INFO_SCOPE(events << errors);
  BOOST_TEST(!contains(events + errors, get_suffix(token)));
  BOOST_TEST(!contains(events + errors, get_suffix(cookie)));
  BOOST_TEST(!contains(events, "mistyped-password"));
  BOOST_TEST(contains(events, R"-("token revoke  (hidden)" result="done")-"));
  BOOST_TEST(contains(events, R"("user passwd bob" result="failed")"));
}

ON_EVERY_FRONTEND(secrets_in_a_path_or_a_user_name_are_not_logged) {
  Site site(frontend);
  const std::string token = create_token(site.gate);
  const std::string cookie = site.log_in("ann");
  // The last prefix puts the token across the length limit of a logged path.
  for (const std::string& prefix :
       {std::string("/wiki/"), std::string("/_gate/"), "/wiki/" + std::string(160, 'x') + '/'}) {
    for (const std::string& secret : {token, token.substr(4), cookie}) {
      BOOST_TEST(site.get(prefix + secret).status >= 400);
    }
  }
  BOOST_TEST(site.post("/_gate/login", {{"username", token}, {"password", "x"}}).status == 401);
  const std::string long_path = "/wiki/An-ordinary-long-title-of-an-article-stays-in-the-log";
  BOOST_TEST(site.get(long_path).status == 401);
  BOOST_TEST(site.gate.stop() == 0);

  const std::string log = site.gate.get_log();
  BOOST_TEST(!contains(log, token.substr(8, 16)));
  BOOST_TEST(!contains(log, get_suffix(cookie)));
  BOOST_TEST(contains(log, R"-(path="/wiki/(hidden)")-"));
  BOOST_TEST(contains(log, long_path));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
