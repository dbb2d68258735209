#include <sys/socket.h>

#include <boost/test/unit_test.hpp>
#include <thread>

#include "lib/memcached/memcached_connection.h"
#include "lib/memcached/memcached_node.h"
#include "lib/replication/repair/reports.h"
#include "module/cli/key_rotation/reseal.h"
#include "tests/store/installation.h"
#include "tests/support/network.h"

namespace sessiongate::test {
namespace {

using std::chrono::seconds;
using Transport = Memcached::Transport;

ServerAddress parse_address(const std::string& address) {
  return ServerAddress::parse(address).value_or(ServerAddress{});
}

std::shared_ptr<Node> make_node(const std::string& address) {
  return make_memcached_node(parse_address(address));
}

// Returns the concatenated values, with "-" for a miss, or "failure".
std::string execute_request(NodeConnection& connection, const NodeRequest& request) {
  constexpr IoTimeouts kTimeouts{kTestTimeout, kTestTimeout};
  NodeReply reply;
  if (connection.send(request, kTimeouts) || connection.receive(request, reply, kTimeouts))
    return "failure";
  std::string values;
  for (const std::optional<Item>& item : reply) values += item ? item->value : "-";
  return values;
}

// twemproxy, with one pool for each node.
class Twemproxy {
 public:
  explicit Twemproxy(const std::vector<std::string>& nodes) {
    std::string config;
    for (const std::string& node : nodes) {
      addresses_.push_back(make_loopback_address(allocate_port()));
      config += "pool" + std::to_string(addresses_.size()) + ":\n  listen: " + addresses_.back() +
                "\n  timeout: 5000\n  servers:\n    - " + node + ":1\n";
    }
    process_ =
        std::make_unique<Process>(CommandLine{"nutcracker", "--output", directory_.get_path("log"),
                                              "-c", directory_.write("proxy.yml", config), "-a",
                                              "127.0.0.1", "-s", std::to_string(allocate_port())});
    process_->wait_until_ready([&] { return accepts_connections(addresses_.back()); });
  }

  [[nodiscard]] const std::vector<std::string>& get_addresses() const { return addresses_; }

 private:
  TempDir directory_;
  std::vector<std::string> addresses_;
  std::unique_ptr<Process> process_;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(memcached_layer)

BOOST_AUTO_TEST_CASE(only_well_formed_empty_reply_is_a_miss) {
  const std::string address = make_loopback_address(allocate_port());
  const UniqueFd listener = listen_on(address);
  const auto node = make_node(address);
  for (const std::string reply :
       {"END\r\n", "SERVER_ERROR backend is down\r\n", "ERROR\r\n",
        "CLIENT_ERROR unauthenticated\r\n", "STORED\r\n", "", "VALUE a 0 5 1\r\nab",
        "VALUE other 0 1 1\r\nx\r\nEND\r\n", "VALUE a 0 1 0\r\nx\r\nEND\r\n"}) {
    const std::jthread server([&] {
      Connection client{UniqueFd(accept(listener.get(), nullptr, nullptr))};
      if (!client.read_through("\r\n").empty()) client.send(reply);
    });
    BOOST_TEST(execute_request(*node->create_connection(), {{}, {"a"}}) ==
               (reply == "END\r\n" ? "-" : "failure"));
  }
}

BOOST_AUTO_TEST_CASE(reads_observe_preceding_writes_in_same_request) {
  const Memcached server;
  const auto node = make_node(server.get_address());
  const auto connection = node->create_connection();
  using enum Write::Verb;
  const seconds ttl(600);
  BOOST_TEST(execute_request(*connection, {{{kAdd, "a", "1", ttl},
                                            {kAdd, "a", "2", ttl},
                                            {kCas, "a", "3", ttl, 999},
                                            {kCas, "b", "4", ttl, 1},
                                            {kDelete, "b"},
                                            {kSet, "c", "5", std::chrono::days(31)},
                                            {kSet, "d", "6", std::chrono::years(10)}},
                                           {"a", "b", "c", "d"}}) == "1-56");
  // Sizes near that of libmemcached's buffer, which it can fail to flush.
  for (std::size_t size = 8160; size < 8200; ++size) {
    const std::string value(size, 'v');
    BOOST_TEST((execute_request(*connection, {{{kSet, "a", value, ttl}}, {"a"}}) == value));
  }
}

BOOST_AUTO_TEST_CASE(connection_reports_failure_after_node_restart) {
  Memcached server;
  const auto node = make_node(server.get_address());
  const auto connection = node->create_connection();
  const Write write{Write::Verb::kSet, "a", "1", seconds(600)};
  BOOST_TEST(execute_request(*connection, {{write}, {"a"}}) == "1");
  server.restart();
  BOOST_TEST(execute_request(*connection, {std::vector(50, write), {"a"}}) == "failure");
  BOOST_TEST(execute_request(*connection, {{}, {"a"}}) == "-");
}

BOOST_AUTO_TEST_CASE(connection_uses_new_address_after_dns_change) {
  const Memcached first;
  const Memcached second(Transport::kIpv6);
  BOOST_TEST(second.send_command("set a 0 0 1\r\n2") == "STORED\r\n");
  std::vector<ServerAddress> resolved_addresses;
  Resolver resolver({}, [&](const ServerAddress&) { return resolved_addresses; });
  const auto connection = make_memcached_connection(resolver);
  const auto resolve_and_read = [&](const std::vector<std::string>& addresses) {
    resolved_addresses.clear();
    for (const std::string& address : addresses)
      resolved_addresses.push_back(parse_address(address));
    resolver.refresh_addresses({});
    const std::string value = execute_request(*connection, {{}, {"a"}});
    return value == "failure" ? execute_request(*connection, {{}, {"a"}})
                              : value;  // The store retries too.
  };
  BOOST_TEST(resolve_and_read({}) == "failure");
  BOOST_TEST(resolve_and_read({first.get_address()}) == "-");
  BOOST_TEST(resolve_and_read({}) == "-");
  BOOST_TEST(resolve_and_read({second.get_address()}) == "2");
}

BOOST_AUTO_TEST_CASE(ipv6_unix_sockets_and_host_names_work) {
  StoreFixture fixture(1);
  const Memcached ipv6(Transport::kIpv6);
  Memcached local(Transport::kUnix);
  const std::string& ipv4 = fixture.nodes[0].get_address();
  fixture.options.servers = {" LocalHost" + ipv4.substr(ipv4.find(':')), ipv6.get_address(),
                             local.get_address()};
  fixture.options.timeout = seconds(5);
  const auto store = fixture.open_store();
  const Login login = log_in(*store, "ann");
  BOOST_TEST(store->repair_replicas({}).is_complete());
  for (const NodeStatus& node : store->fetch_cluster_status().nodes) {
    BOOST_TEST((node.statistics && node.statistics->items == 3 && node.can_list_keys()));
  }
  local.pause();
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "ann");
}

BOOST_AUTO_TEST_CASE(nodes_work_through_twemproxy) {
  StoreFixture fixture;
  const Twemproxy proxy(fixture.options.servers);
  fixture.options.servers = proxy.get_addresses();
  const auto store = fixture.open_store();
  const Login login = log_in(*store, "ann");
  BOOST_TEST(store->write_data(login.session, "cart", std::string(50'000, 'c')).index() == 0);
  for (Memcached& node : fixture.nodes) {
    node.kill();
    BOOST_TEST(lookup_cookie(*store, login.cookie) == "ann");
    node.restart();
    BOOST_TEST_REQUIRE(wait_until([&] {
      return lookup_cookie(*store, login.cookie) == "ann" &&
             has_key(node, fixture.get_session_key(login.session));
    }));
  }
  BOOST_TEST(store->repair_replicas({}).errors.at(0).find("does not list") != std::string::npos);
  BOOST_CHECK_EXCEPTION(
      std::ignore = reseal_records(fixture.options, Keyring::load(fixture.options.key_file)),
      std::runtime_error, [](const auto& error) {
        return std::string_view(error.what()).find("a proxy") != std::string::npos;
      });
  BOOST_TEST(store->revoke_all_sessions().unconfirmed.value().reason.find("a proxy") !=
             std::string::npos);
  const ClusterStatus status = store->fetch_cluster_status();
  BOOST_TEST((!status.nodes[0].failure && !status.nodes[0].can_list_keys()));
  BOOST_TEST(status.restart_risk.value_or("").find("does not list") != std::string::npos);

  BOOST_TEST(!store->revoke_session(login.session).unconfirmed);
  const Login other = log_in(*store, "bob");
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "no session");
  fixture.nodes[0].kill();
  fixture.nodes[1].kill();
  BOOST_TEST(lookup_cookie(*store, other.cookie) == "unavailable");
}

BOOST_AUTO_TEST_CASE(errors_name_unsupported_memcached_options) {
  StoreFixture fixture(1);
  const Memcached no_listing(Transport::kIpv4, {"-X"});
  fixture.options.servers = {no_listing.get_address()};
  BOOST_TEST(fixture.open_store()->repair_replicas({}).errors.at(0).find("-X") !=
             std::string::npos);
  BOOST_TEST(!fixture.open_store()->fetch_cluster_status().nodes[0].can_list_keys());
  BOOST_TEST(fixture.open_store()->revoke_all_sessions().unconfirmed.value().reason.find("-X") !=
             std::string::npos);

  const Memcached no_cas(Transport::kIpv4, {"-C"});
  fixture.options.servers = {no_cas.get_address()};
  const auto result = fixture.open_store()->create_session({.user = "ann"}, {});
  BOOST_TEST(std::get<Unavailable>(result).reason.find("-C") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(full_node_rejects_logins_and_still_revokes_sessions) {
  StoreFixture fixture(1);
  const Memcached full(Transport::kIpv4, {"-M", "-m", "2"});
  fixture.options.servers = {full.get_address()};
  const auto store = fixture.open_store();
  const Login login = log_in(*store, "ann");
  Identity large{.user = "", .groups = std::vector(30, std::string(250, 'g'))};
  int login_count = 0;
  for (; login_count < 5000; ++login_count) {
    large.user = std::to_string(login_count);
    if (std::holds_alternative<Unavailable>(store->create_session(large, {}))) break;
  }
  BOOST_TEST(login_count < 5000);
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "ann");
  BOOST_TEST(store->revoke_session(login.session).session_count == 1);
  BOOST_TEST(lookup_cookie(*store, login.cookie) == "no session");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
