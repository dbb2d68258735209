#include <atomic>
#include <thread>

#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

// Four clients that request `url` in a loop.
class RequestLoad {
 public:
  RequestLoad(const std::string& url, const std::string& cookie) {
    for (int client = 0; client < 4; ++client) {
      clients_.emplace_back([this, url, cookie](const std::stop_token& stop) {
        HttpClient http;
        while (!stop.stop_requested()) {
          const bool succeeded =
              http.send({.url = url, .headers = {"Cookie: " + cookie}}).body_contains(kStaticPage);
          ++(succeeded ? success_count_ : failure_count_);
        }
      });
    }
  }

  void wait_for_requests() const {
    const int before = success_count_ + failure_count_;
    BOOST_TEST_REQUIRE(wait_until([&] { return success_count_ + failure_count_ > before + 50; }));
  }
  [[nodiscard]] int get_failure_count() const { return failure_count_; }

 private:
  std::atomic<int> success_count_ = 0;
  std::atomic<int> failure_count_ = 0;
  std::vector<std::jthread> clients_;
};

void reload_gate(Gate& gate, std::string_view expected_log) {
  const std::size_t log_size = gate.get_log().size();
  gate.get_process().signal(SIGHUP);
  BOOST_TEST_REQUIRE(
      wait_until([&] { return contains(gate.get_log().substr(log_size), expected_log); }));
}

BOOST_AUTO_TEST_SUITE(restarts)

ON_EVERY_FRONTEND(reload_drops_no_request_and_ignores_invalid_config) {
  Site site(frontend, {.gate = {.top = "threads = 2"}});
  const std::string cookie = site.gate.create_session("bob");
  const RequestLoad load(site.get_url("/files/index.html"), cookie);
  for (int round = 0; round < 5; ++round) {
    load.wait_for_requests();
    reload_gate(site.gate, "reloaded the config");
  }
  const std::string config = read_file(site.gate.get_config_path());
  const std::string name =
      site.gate.get_config_path().substr(site.gate.get_directory().get_path().size() + 1);
  site.gate.get_directory().write(name, replace_all(config, "@staff", "bob") + "\nalow = 1\n");
  reload_gate(site.gate, "the old config stays");
  BOOST_TEST(contains(site.gate.get_log(), "alow is not a setting"));
  BOOST_TEST(site.get("/staff/", cookie).status == 403);

  site.gate.get_directory().write(name, replace_all(config, "@staff", "bob"));
  reload_gate(site.gate, "reloaded the config");
  BOOST_TEST(site.get("/staff/", cookie).status == 200);
  load.wait_for_requests();
  BOOST_TEST(load.get_failure_count() == 0);
}

ON_EVERY_FRONTEND(restart_with_socket_activation_fails_no_request) {
  Cluster nodes(1);
  Gate gate({.servers = nodes.get_addresses()});
  // Like systemd, keeps the sockets open and restarts the gate whenever it exits.
  const std::string script = R"(while :; do sh -c 'echo $$; LISTEN_PID=$$ exec "$@"' - "$@"; done)";
  Process supervisor({"systemd-socket-activate", "-l", gate.get_socket_path(), "-l",
                      gate.get_tcp_address(), "sh", "-c",
                      "chmod 666 " + gate.get_socket_path() + "; " + script, "-",
                      get_build_path("bin/sessiongate"), "-c", gate.get_config_path(), "serve"});
  supervisor.wait_until_ready([&] { return accepts_connections(gate.get_unix_address()); });
  const auto wait_for_startups = [&](std::size_t count) {
    supervisor.wait_until_ready([&] {
      return std::ranges::count_if(split_lines(supervisor.get_stderr()),
                                   [&](const std::string& line) {
                                     return contains(line, "listening on unix:");
                                   }) == static_cast<std::ptrdiff_t>(count);
    });
  };
  wait_for_startups(1);

  const WebServer web(frontend, {gate.get_socket_path(), gate.get_tcp_address()});
  const RequestLoad load(web.get_url("/files/index.html"), gate.create_session("ann"));
  for (std::size_t started = 1; started < 4; ++started) {
    load.wait_for_requests();
    kill(std::stoi(split_lines(supervisor.get_stdout()).back()), SIGTERM);
    wait_for_startups(started + 1);
  }
  load.wait_for_requests();
  BOOST_TEST(load.get_failure_count() == 0);
}

BOOST_AUTO_TEST_CASE(nginx_fails_over_between_two_gates) {
  Cluster nodes(1);
  Gate first({.servers = nodes.get_addresses()});
  first.start();
  const std::unique_ptr<Gate> second = first.start_peer();
  const std::string upstream_servers =
      first.get_socket_path() + " max_fails=0; server " + second->get_unix_address();
  const WebServer web(Frontend::kNginx, {upstream_servers, {}});
  const RequestLoad load(web.get_url("/files/index.html"), first.create_session("ann"));
  for (Gate* gate : {&first, second.get()}) {
    load.wait_for_requests();
    gate->get_process().stop(SIGKILL);
    load.wait_for_requests();
    gate->start();
  }
  BOOST_TEST(load.get_failure_count() == 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
