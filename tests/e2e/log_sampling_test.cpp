// The log and the audit log under a flood of requests and with a slow reader.

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <list>

#include "module/observability/audit.h"
#include "tests/support/gate_logins.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

std::size_t count_lines(const std::string& log, std::string_view text) {
  return std::ranges::count_if(split_lines(log),
                               [&](const std::string& line) { return contains(line, text); });
}

// Adds up the first number after `prefix` in each line that contains both `prefix` and `text`.
std::size_t sum_counts(const std::string& log, std::string_view prefix,
                       std::string_view text = "") {
  std::size_t sum = 0;
  for (const std::string& line : split_lines(log)) {
    const std::size_t index = line.find(prefix);
    if (index == std::string::npos || !contains(line, text)) continue;
    sum += std::stoul(line.substr(index + prefix.size()));
  }
  return sum;
}

// Sends `count` checks without a cookie, as from the client at `address`.
void send_anonymous_checks(const Gate& gate, const std::string& app, std::size_t count,
                           const std::string& address = "127.0.0.1") {
  Fields parameters = fastcgi::make_authz_parameters(app, "");
  std::ranges::find(parameters, "REMOTE_ADDR", &Fields::value_type::first)->second = address;
  Connection connection(gate.get_unix_address());
  for (std::size_t index = 0; index < count; ++index) {
    connection.send(fastcgi::encode_request(parameters));
    BOOST_TEST_REQUIRE(fastcgi::read_response(connection).status == 401);
  }
}

std::string get_metrics(const Gate& gate) {
  Connection connection(gate.get_unix_address());
  connection.send(fastcgi::encode_request({{"REQUEST_METHOD", "GET"},
                                           {"REQUEST_URI", "/_gate/metrics"},
                                           {"REMOTE_ADDR", "127.0.0.1"}}));
  return fastcgi::read_response(connection).body;
}

constexpr const char* kMonitoring = "[monitoring]\nnetworks = ['127.0.0.1']\n";
constexpr std::string_view kSuppressed = "suppressed count=";

BOOST_AUTO_TEST_SUITE(log_sampling)

ON_EVERY_FRONTEND(a_flood_is_counted_and_hides_no_other_denial) {
  constexpr std::size_t kFloodSize = 3000;
  Site site(frontend);
  send_anonymous_checks(site.gate, "wiki", kFloodSize);
  for (int index = 0; index < 20; ++index) {
    BOOST_TEST(send_http_request({.url = site.get_url("/wiki/"), .source = "127.0.0.2"}).status ==
               401);
    BOOST_TEST(site.get("/staff/").status == 401);
    BOOST_TEST(site.get("/wiki/", "", {"Authorization: Bearer sgt_junk"}).status == 401);
  }
  BOOST_TEST(site.gate.stop() == 0);

  const std::string log = site.gate.get_log();
  BOOST_TEST(count_lines(log, R"(address="127.0.0.2")") == 20U);
  BOOST_TEST(count_lines(log, R"(reason=no_session app="staff")") == 20U);
  BOOST_TEST(count_lines(log, "reason=bad_token") == 20U);
  const std::size_t logged_count =
      count_lines(log, R"("127.0.0.1" status=401 reason=no_session app="wiki")");
  const std::size_t suppressed_count = sum_counts(log, kSuppressed, "refused no_session wiki");
  BOOST_TEST(logged_count >= 100U);
  BOOST_TEST(suppressed_count > 0U);
  BOOST_TEST(logged_count + suppressed_count == kFloodSize);
}

BOOST_AUTO_TEST_CASE(a_distributed_flood_is_sampled_and_logging_resumes_after_the_report) {
  const Memcached node;
  Gate gate({.servers = {node.get_address()}, .tables = kMonitoring});
  gate.start();
  for (int index = 1; index <= 60; ++index) {
    send_anonymous_checks(gate, "wiki", 50, fmt::format("127.0.1.{}", index));
  }
  BOOST_TEST_REQUIRE(wait_until([&] {
    const std::string log = gate.get_log();
    return count_lines(log, "refused address=") + sum_counts(log, kSuppressed) == 3000;
  }));
  const std::size_t suppressed_count = sum_counts(gate.get_log(), kSuppressed);
  BOOST_TEST(suppressed_count > 0U);
  BOOST_TEST(
      contains(get_metrics(gate),
               fmt::format("\nsessiongate_suppressed_log_lines_total {}\n", suppressed_count)));

  send_anonymous_checks(gate, "wiki", 20, "127.0.0.2");
  BOOST_TEST(gate.stop() == 0);
  BOOST_TEST(count_lines(gate.get_log(), R"(address="127.0.0.2")") == 20U);
}

BOOST_AUTO_TEST_CASE(repeated_warnings_are_sampled) {
  constexpr std::size_t kConnectionCount = 2000;
  const Memcached node;
  Gate gate({.servers = {node.get_address()}});
  gate.start();
  for (std::size_t index = 0; index < kConnectionCount; ++index) {
    Connection connection(gate.get_unix_address());
    connection.send("GET / HTTP/1.0\r\n\r\n");
    BOOST_TEST_REQUIRE(connection.read_to_end().empty());
  }
  BOOST_TEST(gate.stop() == 0);
  const std::size_t suppressed_count = sum_counts(gate.get_log(), kSuppressed, "broken_fastcgi");
  BOOST_TEST(suppressed_count > 0U);
  BOOST_TEST(count_lines(gate.get_log(), "warning: closed a connection") + suppressed_count ==
             kConnectionCount);
}

BOOST_AUTO_TEST_CASE(throttled_logins_are_sampled_and_still_match_the_fail2ban_filter) {
  constexpr std::size_t kAttemptCount = 600;
  const Memcached node;
  Gate gate({.servers = {node.get_address()}, .tables = "[audit]\nfile = 'audit.log'"});
  gate.start();
  std::size_t wrong_password_count = 0;
  while (post_login(gate, "ann", "wrong").status == 401) {
    BOOST_TEST_REQUIRE(++wrong_password_count < 1000U);
  }
  const std::string request = fastcgi::encode_request(
      fastcgi::make_post_parameters("/_gate/login", ""), "username=ann&password=wrong");
  // Each batch fits the queue of the login pool.
  std::list<Connection> connections;
  while (connections.size() < 200) connections.emplace_back(gate.get_unix_address());
  for (std::size_t sent = 0; sent < kAttemptCount; sent += connections.size()) {
    for (Connection& connection : connections) connection.send(request);
    for (Connection& connection : connections) {
      BOOST_TEST_REQUIRE(fastcgi::read_response(connection).status == 429);
    }
  }
  BOOST_TEST(gate.stop() == 0);

  const std::string path = gate.get_directory().get_path("audit.log");
  const std::string events = read_file(path);
  const std::size_t logged_count = count_lines(events, R"(reason="throttled")");
  const std::size_t suppressed_count = sum_counts(events, "events_suppressed count=\"");
  BOOST_TEST(count_lines(events, R"(reason="wrong_password")") == wrong_password_count);
  BOOST_TEST(suppressed_count > 0U);
  BOOST_TEST(logged_count + suppressed_count == kAttemptCount + 1);
  const std::string matches =
      run_process_checked({"/usr/bin/fail2ban-regex", "-o", "ip", path,
                           get_source_path("examples/monitoring/fail2ban-filter.conf")});
  BOOST_TEST(count_lines(matches, "127.0.0.1") == wrong_password_count + logged_count);
}

BOOST_AUTO_TEST_CASE(a_stalled_reader_loses_no_audit_event_and_lost_lines_are_counted) {
  constexpr std::size_t kAppCount = 30;
  constexpr std::size_t kChecksPerApp = 90;  // Too few to be sampled.
  std::string tables = kMonitoring;
  for (std::size_t index = 0; index < kAppCount; ++index) {
    tables += fmt::format("[app.app{}]\nallow = ['*']\n", index);
  }
  const Memcached node;
  const Gate gate({.servers = {node.get_address()}, .tables = tables});
  const std::string fifo = gate.get_directory().get_path("log.fifo");
  check_syscall(mkfifo(fifo.c_str(), 0600), "mkfifo");
  const UniqueFd idle_reader(
      check_syscall(open(fifo.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), "open"));
  check_syscall(fcntl(idle_reader.get(), F_SETPIPE_SZ, 4096), "F_SETPIPE_SZ");
  Process server({"sh", "-c", R"(exec "$@" 2>"$0")", fifo, get_build_path("bin/sessiongate"), "-c",
                  gate.get_config_path(), "serve"});
  server.wait_until_ready([&] { return accepts_connections(gate.get_unix_address()); });

  for (std::size_t index = 0; index < kAppCount; ++index) {
    send_anonymous_checks(gate, fmt::format("app{}", index), kChecksPerApp);
    BOOST_TEST_REQUIRE(post_login(gate, "ann").status == 303);
  }
  const std::string metrics = get_metrics(gate);
  Process reader({"cat", fifo});
  reader.wait_until_ready([&] { return !reader.get_stdout().empty(); });
  BOOST_TEST(server.stop() == 0);
  BOOST_TEST(reader.wait() == 0);

  const std::string log = reader.get_stdout();
  BOOST_TEST(count_lines(log, R"(info: login address="127.0.0.1" user="ann")") == kAppCount);
  const std::size_t lost_count = sum_counts(log, "lost count=");
  BOOST_TEST(lost_count > 0U);
  BOOST_TEST(count_lines(log, "refused address=") + lost_count == kAppCount * kChecksPerApp);
  BOOST_TEST(contains(metrics, fmt::format("\nsessiongate_lost_log_lines_total {}\n", lost_count)));
}

// In this process, because a gate would take too long to fail this many logins.
BOOST_AUTO_TEST_CASE(failed_logins_cannot_fill_the_audit_queue_and_lost_events_are_counted) {
  constexpr std::size_t kFailureCount = 11'000;
  const TempDir directory;
  const std::string fifo = directory.get_path("audit.fifo");
  check_syscall(mkfifo(fifo.c_str(), 0600),
                "mkfifo");  // The writer blocks until there is a reader.
  audit::set_destination({.file = fifo});
  for (std::size_t index = 0; index < kFailureCount; ++index) {
    audit::record_event("login_failed", {{"user", "ann"}, {"reason", "wrong_password"}});
  }
  audit::record_event("login", {{"user", "bob"}});
  audit::report_omitted_events();

  Process reader({"sh", "-c", R"(exec cat <>"$0")", fifo});
  reader.wait_until_ready([&] { return contains(reader.get_stdout(), "events_lost"); });
  const std::string events = reader.get_stdout();
  BOOST_TEST(count_lines(events, R"(login user="bob")") == 1U);
  BOOST_TEST(count_lines(events, "login_failed") + sum_counts(events, "events_lost count=\"") ==
             kFailureCount);
}

BOOST_AUTO_TEST_CASE(failed_writes_to_the_log_are_counted) {
  const Memcached node;
  const Gate gate({.servers = {node.get_address()}, .tables = kMonitoring});
  Process server({"sh", "-c", R"(exec "$@" 2>/dev/full)", "sh", get_build_path("bin/sessiongate"),
                  "-c", gate.get_config_path(), "serve"});
  server.wait_until_ready([&] { return accepts_connections(gate.get_unix_address()); });
  BOOST_TEST_REQUIRE(post_login(gate, "ann").status == 303);
  BOOST_TEST(wait_until([&] {
    const std::string metrics = get_metrics(gate);
    return contains(metrics, "\nsessiongate_lost_events_total 1\n") &&
           !contains(metrics, "\nsessiongate_lost_log_lines_total 0\n");
  }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
