#include <boost/test/unit_test.hpp>
#include <filesystem>

#include "tests/support/browser.h"
#include "tests/support/files.h"
#include "tests/support/network.h"
#include "tests/support/process.h"

namespace sessiongate::test {
namespace {

CommandLine make_demo_command(const std::string& server, const std::string& port) {
  return {get_source_path("examples/demo/run"), get_build_path(""), server, port};
}

std::string get_word_after(const std::string& label, const std::string& text) {
  const std::size_t start = text.find_first_not_of(' ', text.find(label) + label.size());
  return text.substr(start, text.find_first_of(" .\n", start) - start);
}

Lines list_child_pids(int pid) {
  const std::string id = std::to_string(pid);
  return split_lines(
      replace_all(read_file("/proc/" + id + "/task/" + id + "/children"), " ", "\n"));
}

void verify_demo(const std::string& server) {
  const int port = allocate_port();
  const std::string url = "http://" + make_loopback_address(port);
  Process demo(make_demo_command(server, std::to_string(port)));
  demo.wait_until_ready([&] { return contains(demo.get_stdout(), "Ctrl-C"); });
  const std::string output = demo.get_stdout();
  BOOST_TEST(contains(output, url + "/\n"));

  Browser browser;
  BOOST_TEST(browser.open(url + "/").body_contains(R"(href="/app/")"));
  const Response app = browser.log_in(url + "/app/", get_word_after("Username", output),
                                      get_word_after("Password", output));
  BOOST_TEST(app.body_contains("The proxied app"));
  BOOST_TEST(app.body_contains("Hello, Ann Example!"));
  const Response cgi = browser.open(url + "/cgi/");
  BOOST_TEST(cgi.body_contains("The CGI program"));
  BOOST_TEST(cgi.body_contains("<strong>ann</strong>"));
  browser.submit(browser.open(url + "/_gate/logout"));
  BOOST_TEST(contains(browser.open(url + "/cgi/").url, "/_gate/login"));

  const Lines servers = list_child_pids(demo.get_pid());
  BOOST_TEST(servers.size() >= 6U);
  for (const std::string& pid : servers) {
    BOOST_TEST(!contains(read_file("/proc/" + pid + "/status"), "Uid:\t0\t"));
  }
  const std::string log_directory = get_word_after("logs are in", output);
  BOOST_TEST(std::filesystem::exists(log_directory));

  demo.signal_group(SIGINT);
  BOOST_TEST(demo.wait() == 0);
  BOOST_TEST(demo.get_stderr() == "");
  for (const std::string& pid : servers) BOOST_TEST(!std::filesystem::exists("/proc/" + pid));
  BOOST_TEST(!accepts_connections(make_loopback_address(port)));
  BOOST_TEST(!std::filesystem::exists(log_directory));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(demo)

BOOST_AUTO_TEST_CASE(login_and_shutdown_work_with_nginx) { verify_demo("nginx"); }

BOOST_AUTO_TEST_CASE(login_and_shutdown_work_with_apache) { verify_demo("apache"); }

BOOST_AUTO_TEST_CASE(port_in_use_or_invalid_is_reported) {
  const int port = allocate_port();
  const UniqueFd listener = listen_on(make_loopback_address(port));
  for (const char* server : {"nginx", "apache"}) {
    const ProcessResult busy = run_process(make_demo_command(server, std::to_string(port)));
    BOOST_TEST(busy.status == 1);
    BOOST_TEST(busy.errors.starts_with("Port " + std::to_string(port) + " is in use"), busy.errors);
  }
  BOOST_TEST(
      contains(run_process(make_demo_command("nginx", "http")).errors, "from 1024 to 65535"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
