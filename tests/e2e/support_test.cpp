#include <boost/test/unit_test.hpp>

#include "tests/support/memcached.h"
#include "tests/support/network.h"

namespace sessiongate::test {

BOOST_AUTO_TEST_SUITE(support)

BOOST_AUTO_TEST_CASE(command_receives_input_environment_and_directory) {
  const ProcessResult result =
      run_process({"sh", "-c", "cat; echo $WORD; pwd >&2; exit 3"},
                  {.input = "in ", .environment = {"WORD=out"}, .directory = "/usr"});
  BOOST_TEST(result.status == 3);
  BOOST_TEST(result.output == "in out\n");
  BOOST_TEST(result.errors == "/usr\n");
}

BOOST_AUTO_TEST_CASE(process_destructor_kills_children) {
  const std::string port = std::to_string(allocate_port());
  const auto is_listening = [&] { return accepts_connections("127.0.0.1:" + port); };
  {
    Process shell({"sh", "-c", "memcached -u root -l 127.0.0.1 -p " + port + " & wait"});
    shell.wait_until_ready(is_listening);
  }
  BOOST_TEST(wait_until([&] { return !is_listening(); }));
}

BOOST_AUTO_TEST_CASE(memcached_restarts_empty_on_every_transport) {
  using enum Memcached::Transport;
  for (const auto transport : {kIpv4, kIpv6, kUnix}) {
    Memcached node(transport);
    BOOST_TEST(node.send_command("set a:b 0 0 1\r\nx") == "STORED\r\n");
    node.pause();
    node.resume();
    BOOST_TEST(node.list_keys() == std::vector<std::string>{"a:b"});
    node.kill();
    BOOST_TEST(!accepts_connections(node.get_address()));
    node.restart();
    BOOST_TEST(node.get_statistic("curr_items") == 0U);
    BOOST_TEST(node.list_keys().empty());
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
