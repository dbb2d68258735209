// The gate runs out of file descriptors, disk space or threads. Its rlimits are lowered while it
// runs.

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <filesystem>
#include <list>

#include "tests/support/gate_logins.h"
#include "tests/support/scenario.h"
#include "tests/support/usage.h"

namespace sessiongate::test {
namespace {

// Lowers the gate's soft limit of `resource` to `limit` until destruction.
class ScopedResourceLimit {
 public:
  using Resource = decltype(RLIMIT_NOFILE);

  ScopedResourceLimit(Gate& gate, Resource resource, rlim_t limit)
      : pid_(gate.get_process().get_pid()), resource_(resource) {
    check_syscall(prlimit(pid_, resource_, nullptr, &original_limit_), "prlimit");
    const rlimit lowered{.rlim_cur = limit, .rlim_max = original_limit_.rlim_max};
    check_syscall(prlimit(pid_, resource_, &lowered, nullptr), "prlimit");
  }
  ~ScopedResourceLimit() { prlimit(pid_, resource_, &original_limit_, nullptr); }
  ScopedResourceLimit(const ScopedResourceLimit&) = delete;
  ScopedResourceLimit& operator=(const ScopedResourceLimit&) = delete;

 private:
  int pid_;
  Resource resource_;
  rlimit original_limit_{};
};

bool wait_for_gate_log(const Gate& gate, const std::string& text) {
  return wait_until([&] { return contains(gate.get_log(), text); });
}

Response send_request(Connection& connection, const Fields& parameters, const Fields& form = {}) {
  connection.send(fastcgi::encode_request(parameters, form_encode(form)));
  return fastcgi::read_response(connection);
}

bool is_allowed_or_unavailable(const Response& response) {
  return response.get_header("SG-User") == "ann" ||
         response.get_header("SG-Refusal").starts_with("503");
}

bool wait_for_lost_events(const Site& site, int count) {
  const std::string line = "\nsessiongate_lost_events_total " + std::to_string(count) + '\n';
  return wait_until([&] { return site.get("/_gate/metrics").body_contains(line); });
}

// RLIMIT_NPROC does not apply to root, so a test that runs as root runs `command` as nobody.
CommandLine drop_privileges(const CommandLine& command) {
  if (geteuid() != 0) return command;
  return CommandLine{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"} + command;
}

// Serves the config of `gate` in a process to which RLIMIT_NPROC applies.
class UnprivilegedGate {
 public:
  explicit UnprivilegedGate(const Gate& gate) : process(prepare_command(gate)) {
    process.wait_until_ready([&] { return contains(process.get_stderr(), "listening on"); });
    check_syscall(chmod(gate.get_socket_path().c_str(), 0666), "chmod");
    initial_limit_ = trim(run_prlimit({"--nproc", "--output=SOFT", "--noheadings"}));
  }

  void forbid_new_threads() const { run_prlimit({"--nproc=1:"}); }
  void allow_new_threads() const { run_prlimit({"--nproc=" + initial_limit_ + ':'}); }

  [[nodiscard]] bool wait_for_log(const std::string& text) const {
    return wait_until([&] { return contains(process.get_stderr(), text); });
  }

  Process process;

 private:
  // Copies the program, because other users may have no access to the build directory.
  static CommandLine prepare_command(const Gate& gate) {
    const std::string program =
        gate.get_directory().copy(get_build_path("bin/sessiongate"), "sessiongate");
    if (geteuid() == 0)
      run_process_checked({"chown", "-R", "65534:65534", gate.get_directory().get_path()});
    return drop_privileges({program, "-c", gate.get_config_path(), "serve"});
  }

  std::string run_prlimit(const CommandLine& options) const {
    return run_process_checked(drop_privileges(
        CommandLine{"prlimit", "--pid", std::to_string(process.get_pid())} + options));
  }

  std::string initial_limit_;
};

BOOST_AUTO_TEST_SUITE(out_of_descriptors)

BOOST_AUTO_TEST_CASE(connections_over_limit_wait_in_backlog) {
  Site site(Frontend::kNginx);
  const std::string cookie = site.log_in("ann");
  const ScopedResourceLimit scoped_limit(site.gate, RLIMIT_NOFILE,
                                         count_open_descriptors(site.gate.get_process()) + 20);
  std::list<Connection> idle_connections;
  while (idle_connections.size() < 60) idle_connections.emplace_back(site.gate.get_unix_address());
  BOOST_TEST_REQUIRE(
      wait_for_gate_log(site.gate, "cannot accept a connection: Too many open files"));

  Connection last(site.gate.get_unix_address());
  idle_connections.clear();
  BOOST_TEST(is_allowed_or_unavailable(
      send_request(last, fastcgi::make_authz_parameters("wiki", cookie))));
  BOOST_TEST(wait_until([&] { return site.get("/wiki/", cookie).status == 200; }));
  BOOST_TEST(site.get("/wiki/", site.log_in("bob")).status == 200);
}

// At each limit, a different one of the files and sockets that a request needs fails to open.
BOOST_AUTO_TEST_CASE(open_failure_neither_grants_access_nor_revokes_sessions) {
  Cluster nodes(3);
  Gate gate({.servers = nodes.get_addresses(),
             .top = "threads = 2",
             .store = "cache_sessions = 0",
             .accounts = "recheck_every = '1s'",
             .tables = "[audit]\nfile = 'audit.log'\n[throttle]\nenabled = false"});
  gate.run_command_checked({"user", "disable", "cy"});
  const Fields by_cookie = fastcgi::make_authz_parameters("staff", gate.create_session("ann"));
  Fields by_token = fastcgi::make_authz_parameters("staff", "");
  by_token.emplace_back("HTTP_AUTHORIZATION",
                        "Bearer " + split_lines(gate.run_command_checked(
                                                    {"token", "create", "ann", "--app", "staff"}))
                                        .at(0));
  const std::vector<std::string> users = gate.add_numbered_users(200);
  gate.start();
  Connection connection_to_gate(gate.get_unix_address());
  const auto log_in = [&](const std::string& user) {
    return send_request(connection_to_gate, fastcgi::make_post_parameters("/_gate/login", ""),
                        {{"username", user}, {"password", kPassword}})
        .status;
  };
  BOOST_TEST_REQUIRE(log_in("bob") == 303);

  int unavailable_login_count = 0;
  const std::size_t sufficient_limit = count_open_descriptors(gate.get_process()) + 20;
  for (std::size_t limit = 3; limit < sufficient_limit; ++limit) {
    BOOST_TEST_INFO_SCOPE(limit << " descriptors");
    const ScopedResourceLimit scoped_limit(gate, RLIMIT_NOFILE, limit);
    std::filesystem::last_write_time(gate.get_directory().get_path("groups"),
                                     std::filesystem::file_time_type::clock::now());
    const std::size_t log_size = gate.get_log().size();
    gate.get_process().signal(SIGHUP);
    gate.get_process().wait_until_ready(
        [&] { return contains(gate.get_log().substr(log_size), "reload"); });

    BOOST_TEST(is_allowed_or_unavailable(send_request(connection_to_gate, by_cookie)));
    BOOST_TEST(is_allowed_or_unavailable(send_request(connection_to_gate, by_token)));
    const int first_login_status = log_in(users.at(limit));
    BOOST_TEST((first_login_status == 303 || first_login_status == 503), first_login_status);
    unavailable_login_count += first_login_status == 503 ? 1 : 0;
    const int disabled_login_status = log_in("cy");
    BOOST_TEST((disabled_login_status == 401 || disabled_login_status == 503),
               disabled_login_status);
  }
  BOOST_TEST(unavailable_login_count > 0);
  BOOST_TEST(wait_for_gate_log(gate, "reload failed; the old config stays in use"));

  BOOST_TEST(wait_until([&] { return send_request(connection_to_gate, by_cookie).status == 204; }));
  BOOST_TEST(send_request(connection_to_gate, by_token).status == 204);
  BOOST_TEST(log_in("bob") == 303);
  BOOST_TEST(gate.stop() == 0);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(out_of_disk)

BOOST_AUTO_TEST_CASE(unwritable_audit_events_go_to_log_and_do_not_corrupt_file) {
  Site site(
      Frontend::kNginx,
      {.gate = {.tables = "[audit]\nfile = 'audit.log'\n[monitoring]\nnetworks = ['127.0.0.1']"}});
  // Larger than the database and the log, so that the size limit affects only the audit file.
  const std::string initial_content = std::string(1'000'000, '-') + '\n';
  const std::string path = site.gate.get_directory().write("audit.log", initial_content);
  int lost_count = 0;
  for (const auto& [user, free_bytes] : {std::pair{"ann", 0U}, std::pair{"cy", 30U}}) {
    BOOST_TEST_INFO_SCOPE("room for " << free_bytes << " bytes");
    const ScopedResourceLimit scoped_limit(site.gate, RLIMIT_FSIZE,
                                           initial_content.size() + free_bytes);
    BOOST_TEST(site.get("/wiki/", site.log_in(user)).status == 200);
    BOOST_TEST_REQUIRE(wait_for_lost_events(site, ++lost_count));
    BOOST_TEST(
        wait_for_gate_log(site.gate, std::string(R"(login address="127.0.0.1" user=")") + user));
  }
  BOOST_TEST(site.get("/wiki/", site.log_in("bob")).status == 200);
  BOOST_TEST_REQUIRE(wait_until([&] { return contains(read_file(path), "bob"); }));
  const std::string added = read_file(path).substr(initial_content.size());
  BOOST_TEST(added.substr(added.find(' ')).starts_with(R"( login address="127.0.0.1" user="bob")"),
             added);
}

// The limits fail the write at the start of the journal, in its middle, and in the database file.
BOOST_AUTO_TEST_CASE(unrecordable_login_returns_503_and_other_requests_succeed) {
  Site site(Frontend::kNginx);
  Gate& gate = site.gate;
  const std::string token = gate.run_command_checked({"token", "create", "ann", "--app", "wiki"});
  const std::string cookie = site.log_in("ann");
  for (const rlim_t limit : {0, 6000, 20'000}) {
    BOOST_TEST_INFO_SCOPE(limit << " bytes");
    const ScopedResourceLimit scoped_limit(gate, RLIMIT_FSIZE, limit);
    const Response failed_login = post_login(gate, "bob");
    BOOST_TEST(failed_login.status == 503);
    BOOST_TEST(failed_login.get_session_cookie() == "");
    BOOST_TEST(is_cookie_accepted(gate, cookie));
    BOOST_TEST(is_token_accepted(gate, token));
    const std::string second_cookie = site.log_in("ann");  // Her last login is already recorded.
    BOOST_TEST(site.post("/_gate/logout", {}, second_cookie).status == 303);
    BOOST_TEST(!is_cookie_accepted(gate, second_cookie));
  }
  BOOST_TEST(site.get("/wiki/", site.log_in("bob")).status == 200);
  BOOST_TEST(run_process_checked({"sqlite3", "-cmd", ".timeout 10000",
                                  gate.get_directory().get_path("accounts.db"),
                                  "PRAGMA integrity_check"}) == "ok\n");
  BOOST_TEST(gate.stop() == 0);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(out_of_threads)

ON_EVERY_FRONTEND(requests_get_503_until_threads_can_start_again) {
  Site site(frontend, {.gate = {.store = "cache_sessions = 0"}});
  site.gate.stop();
  const std::string cookie = site.gate.create_session("ann");
  const std::string token =
      split_lines(site.gate.run_command_checked({"token", "create", "ann", "--app", "wiki"})).at(0);
  // One request for each of the pools store_reads, tokens, pages and logins.
  const auto get_statuses = [&] {
    return fmt::format(
        "{} {} {} {}", site.get("/wiki/", cookie).status,
        site.get("/wiki/", "", {"Authorization: Bearer " + token}).status,
        site.get("/_gate/login").status,
        site.post("/_gate/login", {{"username", "bob"}, {"password", kPassword}}).status);
  };
  UnprivilegedGate gate(site.gate);
  gate.forbid_new_threads();
  BOOST_TEST_REQUIRE(get_statuses() == "503 503 503 503");
  BOOST_TEST(gate.wait_for_log("cannot start a thread"));
  gate.process.signal(SIGHUP);
  BOOST_TEST(gate.wait_for_log("reload failed; the old config stays in use"));

  gate.allow_new_threads();
  BOOST_TEST(get_statuses() == "200 200 200 303");
  gate.process.signal(SIGHUP);
  BOOST_TEST(gate.wait_for_log("reloaded the config"));
  BOOST_TEST(gate.process.stop() == 0);
}

BOOST_AUTO_TEST_CASE(running_threads_serve_parallel_requests_and_write_audit_events) {
  const Memcached node;
  Gate files({.servers = {node.get_address()}, .tables = "[audit]\nfile = 'audit.log'"});
  const std::string cookie = files.create_session("ann");
  UnprivilegedGate gate(files);
  const Fields whoami = {{"REQUEST_METHOD", "GET"}, {"REQUEST_URI", "/_gate/whoami"}};
  std::list<Connection> connections;
  BOOST_TEST_REQUIRE(
      send_request(connections.emplace_back(files.get_unix_address()), whoami).status == 401);

  gate.forbid_new_threads();
  while (connections.size() < 50) connections.emplace_back(files.get_unix_address());
  for (Connection& connection : connections) connection.send(fastcgi::encode_request(whoami));
  for (Connection& connection : connections) {
    BOOST_TEST(fastcgi::read_response(connection).status == 401);
  }
  BOOST_TEST(files.post("/_gate/logout", {}, cookie).status == 303);
  gate.allow_new_threads();
  BOOST_TEST(gate.process.stop() == 0);
  BOOST_TEST(contains(read_file(files.get_directory().get_path("audit.log")), "Z logout "));
}

BOOST_AUTO_TEST_CASE(ldap_query_without_thread_is_reported_as_source_outage) {
  const Memcached node;
  const Gate files({.servers = {node.get_address()},
                    .tables = fmt::format("[[users]]\ntype = 'ldap'\nservers = ['ldap://{}']\n"
                                          "base = 'dc=example,dc=test'",
                                          make_loopback_address(allocate_port()))});
  UnprivilegedGate gate(files);
  BOOST_TEST_REQUIRE(post_login(files, "ann").status == 303);
  gate.forbid_new_threads();
  BOOST_TEST(post_login(files, "dee").status == 503);
  gate.allow_new_threads();
  BOOST_TEST(gate.process.stop() == 0);
  BOOST_TEST(contains(gate.process.get_stderr(),
                      R"(reason=unavailable cause="cannot start a thread for ldap://)"),
             gate.process.get_stderr());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
