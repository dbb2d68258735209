#include <filesystem>
#include <list>

#include "tests/support/fastcgi.h"
#include "tests/support/scenario.h"
#include "tests/support/tcp_proxy.h"
#include "tests/support/usage.h"

namespace sessiongate::test {
namespace {

using fastcgi::encode_record;
using fastcgi::Role;
using fastcgi::Type;

struct ServingGate {
  ServingGate() { gate.start(); }

  // Sends an authorization request over a connection that stays open for the whole test.
  bool is_serving() {
    if (!control_connection) control_connection.emplace(gate.get_unix_address());
    control_connection->send(check);
    return fastcgi::read_response(*control_connection).get_header("SG-User") == "ann";
  }

  std::size_t get_peak_rss_kilobytes() { return read_proc_status(gate.get_process(), "VmHWM"); }

  Memcached node;
  Gate gate{{.servers = {node.get_address()}}};
  Fields parameters = fastcgi::make_authz_parameters("wiki", gate.create_session("ann"));
  std::string check = fastcgi::encode_request(parameters);
  std::optional<Connection> control_connection;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(gate_socket, ServingGate)

BOOST_AUTO_TEST_CASE(nginx_reuses_one_connection_for_authorization) {
  const std::string path = gate.get_directory().get_path("counted.sock");
  const TcpProxy proxy("unix:" + path, gate.get_unix_address());
  const WebServer nginx(Frontend::kNginx, {.socket_path = path, .tcp = ""});
  const std::string bob = "Cookie: " + gate.create_session("bob");
  for (int round = 0; round < 20; ++round) {
    BOOST_TEST(send_http_request({.url = nginx.get_url("/wiki/"), .headers = {bob}}).status == 200);
    BOOST_TEST(send_http_request({.url = nginx.get_url("/staff/"), .headers = {bob}}).status ==
               403);
    BOOST_TEST(send_http_request({.url = nginx.get_url("/wiki/")}).status == 401);
    BOOST_TEST(
        send_http_request({.url = nginx.get_url("/wiki/"), .headers = {kAcceptHtml}}).status ==
        302);
  }
  BOOST_TEST(proxy.get_connection_count() == 1);
}

BOOST_AUTO_TEST_CASE(truncated_request_gets_no_response) {
  BOOST_TEST_REQUIRE(is_serving());
  for (const std::string& address : {gate.get_unix_address(), gate.get_tcp_address()}) {
    for (std::size_t size = 0; size < check.size(); ++size) {
      Connection connection(address);
      connection.send(check.substr(0, size));
      connection.finish_sending();
      BOOST_TEST(connection.read_to_end().empty(), "answered after " << size << " bytes");
    }
  }
  BOOST_TEST(is_serving());
}

BOOST_AUTO_TEST_CASE(malformed_request_closes_only_its_connection) {
  BOOST_TEST_REQUIRE(is_serving());
  const std::string begin = fastcgi::encode_begin_request(Role::kResponder);
  const std::string end = encode_record(Type::kParams, "") + encode_record(Type::kStdin, "");
  const std::string pairs = fastcgi::encode_pairs(parameters);
  const std::string huge_lengths{'\xc0', 0, 0, 0, '\xc0', 0, 0, 0};
  const Fields malformed_requests{
      {"lengths of 2^30", begin + encode_record(Type::kParams, huge_lengths) + end},
      {"lengths that overflow", begin + encode_record(Type::kParams, std::string(8, '\xff')) + end},
      {"a value cut short",
       begin + encode_record(Type::kParams, pairs.substr(0, pairs.size() - 1)) + end},
      {"parameters that never end",
       begin + encode_record(Type::kParams, pairs) + encode_record(Type::kStdin, "")},
      {"no beginning", encode_record(Type::kParams, pairs) + end},
      {"two beginnings", begin + check},
      {"another version", '\x02' + check.substr(1)},
      {"HTTP", "GET / HTTP/1.1\r\nHost: example.test\r\n\r\n"}};
  for (const auto& [fault, bytes] : malformed_requests) {
    Connection connection(gate.get_unix_address());
    connection.send(bytes);
    BOOST_TEST(connection.read_to_end().empty(), "answered " << fault);
    BOOST_TEST_REQUIRE(is_serving(), "after " << fault);
  }
}

BOOST_AUTO_TEST_CASE(unbounded_parameters_close_connection_without_memory_growth) {
  BOOST_TEST_REQUIRE(is_serving());
  const std::size_t before = get_peak_rss_kilobytes();
  const std::string chunk =
      encode_record(Type::kParams, fastcgi::encode_pairs({{"X", std::string(60'000, 'x')}}));
  for (const std::string& address : {gate.get_unix_address(), gate.get_tcp_address()}) {
    Connection connection(address);
    connection.send(fastcgi::encode_begin_request(Role::kResponder));
    std::size_t sent = 0;
    while (sent < 90'000'000 && connection.send(chunk)) sent += chunk.size();
    BOOST_TEST(sent < 90'000'000U);
  }
  BOOST_TEST(get_peak_rss_kilobytes() < before + 4096);
  BOOST_TEST(is_serving());
}

// After a failed write, Apache returns 503 without reading the gate's response.
BOOST_AUTO_TEST_CASE(oversized_body_is_drained_after_413) {
  BOOST_TEST_REQUIRE(is_serving());
  const std::string chunk = encode_record(Type::kStdin, std::string(40'000, 'x'));
  const std::string start =
      fastcgi::encode_begin_request(Role::kResponder) +
      encode_record(Type::kParams,
                    fastcgi::encode_pairs(fastcgi::make_post_parameters("/_gate/login", ""))) +
      encode_record(Type::kParams, "") + chunk;
  std::list<Connection> servers;
  for (const std::string& address : {gate.get_unix_address(), gate.get_tcp_address()}) {
    Connection& server = servers.emplace_back(address);
    server.send(start);
    BOOST_TEST(fastcgi::read_response(server).status == 413);
    BOOST_TEST(server.read_to_end().empty());  // So the connection is not reused.
    for (int count = 0; count < 50; ++count) BOOST_TEST_REQUIRE(server.send(chunk));
  }
  BOOST_TEST(is_serving());
  for (Connection& server : servers) {
    BOOST_TEST(wait_until([&] { return !server.send("x"); }), "it may go on for ever");
  }
}

BOOST_AUTO_TEST_CASE(idle_and_slow_clients_time_out_without_blocking_others) {
  BOOST_TEST_REQUIRE(is_serving());
  std::list<Connection> idle_connections;
  for (int count = 0; count < 250; ++count) {
    idle_connections.emplace_back(gate.get_tcp_address());
    idle_connections.emplace_back(gate.get_unix_address()).send(check.substr(0, 20));
  }
  BOOST_TEST(is_serving());
  BOOST_TEST(gate.authorize("wiki", "").status == 401);
  for (Connection& idle_connection : idle_connections)
    BOOST_TEST(idle_connection.read_to_end().empty());
  BOOST_TEST(is_serving());  // A keepalive connection has no idle timeout.
}

BOOST_AUTO_TEST_CASE(fragmented_request_is_reassembled) {
  Connection connection(gate.get_unix_address());
  for (std::size_t offset = 0; offset < check.size(); offset += 7) {
    connection.send(check.substr(offset, 7));
    BOOST_TEST_REQUIRE(is_serving());  // Ensures that the gate has read this fragment.
  }
  BOOST_TEST(fastcgi::read_response(connection).get_header("SG-User") == "ann");
}

BOOST_AUTO_TEST_CASE(early_client_disconnect_does_not_affect_gate) {
  const std::string login =
      fastcgi::encode_request(fastcgi::make_post_parameters("/_gate/login", ""),
                              form_encode({{"username", "bob"}, {"password", kPassword}}));
  for (int count = 0; count < 50; ++count) {
    Connection(gate.get_unix_address()).send(check);
    Connection(gate.get_tcp_address()).send(login);
  }
  BOOST_TEST(is_serving());
  BOOST_TEST(gate.stop() == 0);
}

BOOST_AUTO_TEST_CASE(authorization_request_without_app_is_denied) {
  std::erase_if(parameters, [](const auto& field) { return field.first.starts_with("SG_"); });
  Connection connection(gate.get_tcp_address());
  connection.send(fastcgi::encode_request(parameters, "", Role::kAuthorizer));
  const Response response = fastcgi::read_response(connection);
  BOOST_TEST(response.status >= 400);
  BOOST_TEST(response.get_header("Variable-SG_USER") == "");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(socket_permissions)

BOOST_AUTO_TEST_CASE(without_socket_group_other_users_have_access_only_in_a_private_directory) {
  namespace fs = std::filesystem;
  const Memcached node;
  const Gate gate({.servers = {node.get_address()}});
  // Gate::start() changes the socket's mode, so the test starts the process itself.
  const auto get_socket_mode = [&](unsigned directory_mode) {
    fs::permissions(gate.get_directory().get_path(), static_cast<fs::perms>(directory_mode));
    Process process({get_build_path("bin/sessiongate"), "-c", gate.get_config_path(), "serve"});
    process.wait_until_ready([&] { return accepts_connections(gate.get_unix_address()); });
    return static_cast<unsigned>(fs::status(gate.get_socket_path()).permissions());
  };
  BOOST_TEST(get_socket_mode(0755) == 0660U);
  BOOST_TEST(get_socket_mode(0750) == 0666U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
