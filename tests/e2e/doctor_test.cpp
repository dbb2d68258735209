#include "tests/e2e/doctor.h"

#include <mutex>

#include "tests/support/tcp_proxy.h"

namespace sessiongate::test {
namespace {

// Polls, because a gate publishes its instance info to the nodes shortly after it starts.
void wait_for_problem(const Site& site, const std::string& code, const std::string& detail) {
  ProcessResult run;
  static_cast<void>(wait_until([&] {
    run = run_doctor(site.gate, site.get_url("/wiki/"));
    return has_finding(run, "problem", code);
  }));
  expect_problem(run, code, detail);
}

// Whether POST /_gate/doctor with this Host header and body returns the gate's report.
bool returns_report(const WebServer& web, const std::string& host, const std::string& body) {
  return send_http_request({.method = "POST",
                            .url = web.get_url("/_gate/doctor"),
                            .headers = {"Host: " + host},
                            .body = body})
      .body_contains("nodes=");
}

// An nginx that alternates between the web servers at two ports, and sends `host` as Host.
WebConfig make_balancer_config(int port, int first_port, int second_port, const std::string& host) {
  return {.global = {.nginx = fmt::format(
                         "upstream pair {{ server {}; server {}; }}\n"
                         "server {{ listen {}; location / {{ proxy_pass http://pair; "
                         "proxy_set_header Host {}; }} }}",
                         make_loopback_address(first_port), make_loopback_address(second_port),
                         make_loopback_address(port), host)}};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(doctor_on_valid_sites)

ON_EVERY_FRONTEND(reports_no_problem_and_leaves_no_session) {
  Site site(frontend, {.node_count = 3});
  for (const char* path : {"/wiki/", "/cgi/page?a=b", "/files/index.html"}) {
    const ProcessResult run = run_doctor(site, path);
    BOOST_TEST_INFO_SCOPE(path << run.output << run.errors);
    BOOST_TEST(run.status == 0);
    for (const char* code :
         {"gate", "cookie", "protected", "side_doors", "session", "gates_agree"}) {
      BOOST_TEST(has_finding(run, "ok", code), code);
    }
    BOOST_TEST(has_finding(run, contains(path, "files") ? "skipped" : "ok", "identity"));
    BOOST_TEST(has_finding(run, "warning", "connections_not_kept") ==
               (frontend == Frontend::kApacheStock));
  }
  BOOST_TEST(site.gate.run_command_checked({"session", "list", "ann", "--json"}) == "[]\n");
}

BOOST_AUTO_TEST_CASE(runs_without_config_and_endpoint_returns_404_without_proof) {
  const Site site(Frontend::kNginx);
  const ProcessResult without_config = run_process(
      {get_build_path("bin/sessiongate"), "-c", site.gate.get_directory().get_path("none"),
       "doctor", "http://" + make_loopback_address(site.web.get_port()) + "/wiki/"});
  BOOST_TEST(without_config.status == 0);
  BOOST_TEST(contains(without_config.output,
                      "ok       An anonymous client is redirected to the login page."));
  BOOST_TEST(
      contains(without_config.output, "skipped  Connections, gates and nodes were not examined"));
  BOOST_TEST(site.gate.run_command({"doctor", "example.test/wiki/"}).status == 2);

  const std::string now = std::to_string(std::time(nullptr));
  for (const char* proof : {"", "guess"}) {
    const Response response = site.post("/_gate/doctor", {{"time", now}, {"proof", proof}});
    BOOST_TEST(response.status == 404);
    BOOST_TEST(response.body == site.get("/_gate/nothing").body);
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(doctor_on_broken_clusters)

BOOST_AUTO_TEST_CASE(reports_node_list_mismatch_and_clock_skew) {
  Site site(Frontend::kNginx, {.node_count = 2});
  GateConfig fewer_nodes = site.gate.get_config();
  fewer_nodes.servers.pop_back();
  Gate other(fewer_nodes);
  other.get_directory().write(
      "sessiongate.key", read_file(site.gate.get_directory().get_path("sessiongate.key")), 0600);
  Process skewed_gate({"faketime", "-f", "-90", get_build_path("bin/sessiongate"), "-c",
                       other.get_config_path(), "serve"},
                      {.environment = {"FAKETIME_DONT_FAKE_MONOTONIC=1"}});
  wait_for_problem(site, "nodes_differ", "servers");
  wait_for_problem(site, "clocks_differ", "seconds behind");
}

BOOST_AUTO_TEST_CASE(reports_key_mismatch) {
  Site site(Frontend::kNginx);
  site.gate.run_command_checked({"key", "rotate"});
  wait_for_problem(site, "keys_differ", "key 2");

  Gate other_key_gate(site.gate.get_config());
  expect_problem(run_doctor(other_key_gate, site.get_url("/wiki/"), {"--user", "ann"}),
                 "session_refused", "does not know this key file");
  other_key_gate.start();
  BOOST_TEST(
      wait_until([&] { return contains(run_doctor(site, "/wiki/").output, "another key file"); }));
}

BOOST_AUTO_TEST_CASE(reports_down_and_evicting_nodes) {
  Site site(Frontend::kNginx);
  const Memcached small_node(Memcached::Transport::kIpv4, {"-m", "2"});
  const std::string filler(100'000, 'x');
  for (int item = 0; item < 1000 && small_node.get_statistic("evictions") == 0; ++item) {
    static_cast<void>(
        small_node.send_command(fmt::format("set {} 0 0 {}\r\n{}", item, filler.size(), filler)));
  }
  const std::string unused_address = make_loopback_address(allocate_port());
  site.gate.configure({.servers = {small_node.get_address(), unused_address}});
  const ProcessResult run = run_doctor(site.gate, site.get_url("/wiki/"));
  expect_problem(run, "evictions", "2 MB");
  expect_problem(run, "node_down", unused_address);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(doctor_proof)

ON_EVERY_FRONTEND(is_valid_once_and_for_one_host) {
  Site site(frontend);
  const int proxy_port = allocate_port();
  const std::string host = fmt::format("example.test:{}", proxy_port);
  std::mutex mutex;
  std::vector<std::string> bodies;
  int foreign_report_count = 0;
  {
    const TcpProxy proxy(make_loopback_address(proxy_port),
                         make_loopback_address(site.web.get_port()), [&](std::string_view bytes) {
                           if (!bytes.starts_with("POST /_gate/doctor")) return;
                           const std::scoped_lock lock(mutex);
                           bodies.push_back(Message::parse(bytes).body);
                           // Before the gate has received the original.
                           if (returns_report(site.web, "other.test", bodies.back()))
                             ++foreign_report_count;
                         });
    const ProcessResult run = run_doctor(site.gate, "http://" + host + "/wiki/");
    BOOST_TEST(run.status == 0, run.output);
    BOOST_TEST(has_finding(run, "ok", "client_address"), run.output);
  }
  BOOST_TEST_REQUIRE(!bodies.empty());
  BOOST_TEST(foreign_report_count == 0);

  const auto count_replayed_reports = [&] {
    return std::ranges::count_if(
        bodies, [&](const std::string& body) { return returns_report(site.web, host, body); });
  };
  BOOST_TEST(count_replayed_reports() == 0);
  site.nodes[0].kill();
  site.gate.stop();
  site.gate.start();
  BOOST_TEST(count_replayed_reports() == 0);
}

BOOST_AUTO_TEST_CASE(reaches_second_gate_despite_store_outage_and_clock_skew) {
  Site site(Frontend::kNginx);
  const std::string dead_node = make_loopback_address(allocate_port());
  Gate other({.servers = {dead_node}});
  other.get_directory().write(
      "sessiongate.key", read_file(site.gate.get_directory().get_path("sessiongate.key")), 0600);
  Process process({"faketime", "-f", "-3d", get_build_path("bin/sessiongate"), "-c",
                   other.get_config_path(), "serve"},
                  {.environment = {"FAKETIME_DONT_FAKE_MONOTONIC=1"}});
  process.wait_until_ready([&] { return accepts_connections(other.get_unix_address()); });
  const GateAddress address{.socket_path = other.get_socket_path(), .tcp = other.get_tcp_address()};
  const WebServer web(Frontend::kNginx, address);
  const int port = allocate_port();
  const WebServer balancer(
      Frontend::kNginx, address,
      make_balancer_config(port, site.web.get_port(), web.get_port(), "$http_host"));

  const ProcessResult run =
      run_doctor(site.gate, fmt::format("http://example.test:{}/wiki/", port));
  expect_problem(run, "nodes_differ", dead_node);
  expect_problem(run, "clocks_differ", "seconds behind");
  BOOST_TEST(has_finding(run, "ok", "gates_agree"), run.output);
  BOOST_TEST(!has_finding(run, "problem", "keys_differ"), run.output);
}

BOOST_AUTO_TEST_CASE(a_rewritten_host_header_is_not_reported_as_a_key_mismatch) {
  Site site(Frontend::kNginx);
  const int port = allocate_port();
  const WebServer balancer(
      Frontend::kNginx,
      {.socket_path = site.gate.get_socket_path(), .tcp = site.gate.get_tcp_address()},
      make_balancer_config(port, site.web.get_port(), site.web.get_port(), "backend.test"));
  const ProcessResult run =
      run_doctor(site.gate, fmt::format("http://example.test:{}/wiki/", port));
  expect_problem(run, "host_changed", "backend.test");
  BOOST_TEST(!has_finding(run, "problem", "keys_differ"), run.output);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
