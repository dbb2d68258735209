#include <filesystem>

#include "tests/support/fastcgi.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

namespace fs = std::filesystem;

ProcessResult run_sessiongate(const CommandLine& arguments) {
  return run_process(CommandLine{get_build_path("bin/sessiongate")} + arguments);
}

struct GateFixture {
  Memcached node;
  Gate gate{{.servers = {node.get_address()}}};
};

// Returns the first column of each row of `session list`.
Lines list_session_ids(Gate& gate, const std::string& user) {
  Lines ids = split_lines(gate.run_command_checked({"session", "list", user}));
  ids.erase(ids.begin());
  for (std::string& id : ids) id.resize(id.find(' '));
  return ids;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(command_line, GateFixture)

BOOST_AUTO_TEST_CASE(help_lists_commands_and_invalid_usage_exits_2) {
  const ProcessResult help = run_sessiongate({"--help"});
  BOOST_TEST(help.status == 0);
  for (const std::string command : {"init", "check", "serve", "user", "session"}) {
    BOOST_TEST(contains(help.output, "  " + command + " "), command << " is not in the help");
    BOOST_TEST(contains(run_sessiongate({command, "--help"}).output, "Usage: "));
  }
  BOOST_TEST(run_sessiongate({"--version"}).output.starts_with("sessiongate "));

  const std::vector<CommandLine> invalid_usages{{},
                                                {"fly"},
                                                {"init"},
                                                {"check", "--loud"},
                                                {"session"},
                                                {"session", "create"},
                                                {"session", "revoke"},
                                                {"session", "revoke", "id", "--user", "ann"}};
  BOOST_TEST(contains(run_sessiongate({"-c", "", "check"}).errors, "--config: is empty"));
  for (const CommandLine& invalid_usage : invalid_usages) {
    const ProcessResult result = gate.run_command(invalid_usage);
    BOOST_TEST(result.status == 2, result.errors);
    BOOST_TEST(result.output == "");
    BOOST_TEST(result.errors != "");
  }
}

BOOST_AUTO_TEST_CASE(init_writes_a_valid_config_and_a_private_key_and_never_overwrites) {
  TempDir directory;
  BOOST_TEST_REQUIRE(run_sessiongate({"init", directory.get_path("new/gate")}).status == 0);
  const std::string key_path = directory.get_path("new/gate/sessiongate.key");
  const std::string key = read_file(key_path);
  BOOST_TEST(static_cast<unsigned>(fs::status(key_path).permissions()) == 0600U);
  BOOST_TEST(key != read_file(gate.get_directory().get_path("sessiongate.key")));

  const std::string config = read_file(directory.get_path("new/gate/sessiongate.toml"));
  const std::string edited_config = replace_all(config, R"(# servers = ["127.0.0.1:11211"])",
                                                "servers = [\"" + node.get_address() + "\"]");
  BOOST_TEST_REQUIRE(edited_config != config);
  const std::string config_path = directory.write("new/gate/sessiongate.toml", edited_config);
  BOOST_TEST(run_sessiongate({"-c", config_path, "check"}).status == 0);

  BOOST_TEST(run_sessiongate({"init", directory.get_path("new/gate")}).status == 1);
  BOOST_TEST(read_file(config_path) == edited_config);
  fs::remove(config_path);
  BOOST_TEST(run_sessiongate({"init", directory.get_path("new/gate")}).status == 1);
  BOOST_TEST(read_file(key_path) == key);
}

BOOST_AUTO_TEST_CASE(config_errors_report_file_line_and_remedy) {
  const std::string path = gate.get_directory().write("wrong.toml", R"(listen = ["unix:wrong.sock"]
key_file = "missing.key"
[store]
servers = [")" + node.get_address() + R"("]
[session]
idle_timeout = "2h"
max_lifetime = "1h"
[cookie]
secure = "no"
domian = "example.test"
[app.wiki]
)");
  const Fields expected{{":2: ", "missing.key"},
                        {":6: ", "raise the lifetime"},
                        {":9: ", "true or false"},
                        {":10: ", "domain"},
                        {":11: ", "allow = "}};
  for (const char* command : {"check", "serve"}) {
    const ProcessResult result = run_sessiongate({"-c", path, command});
    BOOST_TEST_INFO_SCOPE(result.errors);
    BOOST_TEST(result.status == 2);
    const Lines error_lines = split_lines(result.errors);
    BOOST_TEST_REQUIRE(error_lines.size() == expected.size());
    for (std::size_t index = 0; index < expected.size(); ++index) {
      BOOST_TEST(error_lines[index].starts_with(path + expected[index].first));
      BOOST_TEST(contains(error_lines[index], expected[index].second));
    }
  }
  const ProcessResult absent =
      run_sessiongate({"-c", gate.get_directory().get_path("absent.toml"), "check"});
  BOOST_TEST(absent.status == 2);
  BOOST_TEST(contains(absent.errors, "absent.toml"));
}

BOOST_AUTO_TEST_CASE(config_with_bom_and_crlf_is_accepted) {
  const std::string path = gate.get_directory().write(
      "windows.toml",
      "\xef\xbb\xbf" + replace_all(read_file(gate.get_config_path()), "\n", "  \r\n"));
  gate.start();
  const std::string cookie =
      split_lines(run_sessiongate({"-c", path, "session", "create", "ann"}).output).at(0);
  BOOST_TEST(gate.authorize("staff", cookie).status == 204);
}

BOOST_AUTO_TEST_CASE(sessions_are_created_listed_and_revoked) {
  gate.start();
  const Lines cookies = gate.create_sessions({"ann", "bob", "ann", "ann"});
  const auto list_allowed_users = [&] {
    std::string users;
    for (const std::string& cookie : cookies)
      users += gate.authorize("wiki", cookie).get_header("SG-User");
    return users;
  };
  BOOST_TEST(list_allowed_users() == "annbobannann");
  const std::string json = gate.run_command_checked({"session", "list", "ann", "--json"});
  const Lines ids = list_session_ids(gate, "ann");
  BOOST_TEST_REQUIRE(ids.size() == 3U);
  for (const std::string& id : ids) BOOST_TEST(contains(json, R"("id": ")" + id));
  BOOST_TEST(gate.authorize("wiki", "sessiongate=" + ids[0]).status == 401);

  gate.run_command_checked({"session", "revoke", list_session_ids(gate, "bob").at(0)});
  BOOST_TEST(list_allowed_users() == "annannann");
  gate.run_command_checked({"session", "revoke", ids[1]});
  BOOST_TEST(list_session_ids(gate, "ANN").size() == 2U);
  BOOST_TEST(gate.run_command({"session", "revoke", ids[1]}).status == 1);
  BOOST_TEST(gate.run_command({"session", "revoke", "no-such-id"}).status == 1);
  BOOST_TEST(gate.run_command_checked({"session", "revoke", "--user", "Ann"}) ==
             "Revoked 2 sessions.\n");
  BOOST_TEST(list_allowed_users() == "");
  BOOST_TEST(gate.run_command_checked({"session", "list", "ann", "--json"}) == "[]\n");
}

BOOST_AUTO_TEST_CASE(session_commands_fail_on_unknown_user_or_store_outage) {
  const ProcessResult unknown = gate.run_command({"session", "create", "ann", "zed"});
  BOOST_TEST(unknown.status == 1);
  BOOST_TEST(unknown.output == "");
  BOOST_TEST(contains(unknown.errors, "zed"));

  node.kill();
  for (const CommandLine& arguments :
       std::vector<CommandLine>{{"create", "ann"}, {"list", "ann"}, {"revoke", "--user", "ann"}}) {
    const ProcessResult result = gate.run_command(CommandLine{"session"} + arguments);
    BOOST_TEST(result.status == 1);
    BOOST_TEST(result.output == "");
    BOOST_TEST(contains(result.errors, node.get_address()), result.errors);
  }
}

BOOST_AUTO_TEST_CASE(serve_fails_if_socket_is_in_use) {
  gate.start();
  const ProcessResult second = gate.run_command({"serve"});
  BOOST_TEST(second.status == 1);
  BOOST_TEST(contains(second.errors, gate.get_socket_path()), second.errors);
  BOOST_TEST(gate.authorize("wiki", gate.create_session("ann")).status == 204);
}

BOOST_AUTO_TEST_CASE(sighup_applies_valid_config_and_ignores_invalid_config) {
  gate.start();
  const std::string cookie = gate.create_session("ann");
  BOOST_TEST(gate.authorize("new", cookie).status == 401);

  GateConfig config = gate.get_config();
  config.tables = "[app.new]\nallow = [\"ann\"]";
  gate.configure(config);
  gate.get_process().signal(SIGHUP);
  BOOST_TEST(wait_until([&] { return gate.authorize("new", cookie).status == 204; }));

  config.tables = "[app.new]\nalow = []";
  gate.configure(config);
  gate.get_process().signal(SIGHUP);
  BOOST_TEST(wait_until([&] { return contains(gate.get_log(), "alow"); }));
  BOOST_TEST(gate.authorize("new", cookie).status == 204);
}

BOOST_AUTO_TEST_CASE(sigterm_completes_in_flight_logout) {
  gate.start();
  const std::string cookie = gate.create_session("ann");
  Connection connection(gate.get_unix_address());
  connection.send(fastcgi::encode_request(fastcgi::make_post_parameters("/_gate/logout", cookie)));
  BOOST_TEST_REQUIRE(wait_until([&] { return gate.authorize("wiki", cookie).status == 401; }));
  BOOST_TEST(gate.stop() == 0);
  BOOST_TEST(fastcgi::read_response(connection).status == 303);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
