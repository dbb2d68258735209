#include <fmt/core.h>

#include <array>
#include <boost/test/unit_test.hpp>
#include <deque>

#include "tests/support/gate.h"

// Two gates and three nodes, each in a network namespace of its own, joined by a bridge in a sixth.
// All belong to a new user namespace, so this needs no root and cannot reach the machine's network.
// The test talks to the gates through their Unix sockets.
namespace sessiongate::test {
namespace {

constexpr int kAllowed = 204;
constexpr int kLoggedOut = 401;
constexpr int kUnavailable = 503;

// A network namespace, kept alive by a sleeping process.
class Host {
 public:
  explicit Host(const CommandLine& unshare)
      : holder_process_(unshare + CommandLine{"sh", "-c", "echo ready; exec sleep infinity"}) {
    holder_process_.wait_until_ready([this] { return !holder_process_.get_stdout().empty(); });
  }

  [[nodiscard]] int get_pid() const { return holder_process_.get_pid(); }
  [[nodiscard]] CommandLine wrap_command(const CommandLine& command) const {
    return CommandLine{"nsenter",  "--preserve-credentials", "--user", "--net",
                       "--target", std::to_string(get_pid())} +
           command;
  }
  void run_shell(const std::string& script) const {
    run_process_checked(wrap_command({"sh", "-ec", "PATH=$PATH:/usr/sbin:/sbin\n" + script}));
  }

 private:
  Process holder_process_;
};

enum HostId : std::uint8_t { kEast, kWest, kNode1, kNode2, kNode3 };
constexpr std::array kGates{kEast, kWest};
constexpr std::array kNodes{kNode1, kNode2, kNode3};

std::string get_host_address(HostId name) { return fmt::format("192.0.2.{}", name + 1); }

class PartitionFixture {
 public:
  PartitionFixture() {
    switch_.run_shell("ip link add bridge0 up type bridge");
    for (const HostId name : {kEast, kWest, kNode1, kNode2, kNode3}) connect_host(name);
    GateConfig config{.store_timeout = "1s"};
    for (const HostId node : kNodes) {
      restart_node(node);
      config.servers.push_back(get_host_address(node) + ":11211");
    }
    for (const HostId name : kGates) {
      const Gate& gate = gates_.emplace_back(config);
      gate.get_directory().write("sessiongate.key",
                                 read_file(gates_[0].get_directory().get_path("sessiongate.key")),
                                 0600);
      processes_[name].emplace(make_gate_command(name, {"serve"})).wait_until_ready([&] {
        return accepts_connections(gate.get_unix_address());
      });
    }
  }

  // Silently drops the packets from `gate` to `node`.
  void drop_requests(HostId gate, HostId node) { drop_packets(node, gate); }
  // Drops the packets from `node` to `gate`. The node still executes the gate's commands.
  void drop_responses(HostId gate, HostId node) { drop_packets(gate, node); }
  void heal_partitions() {
    for (const Host& host : hosts_) host.run_shell("nft flush chain ip cuts input");
  }

  void restart_node(HostId node) {
    processes_[node]
        .emplace(hosts_[node].wrap_command(
            {"memcached", "-u", "root", "-t", "1", "-l", get_host_address(node)}))
        .wait_until_ready([&] {
          return !run_process_checked(hosts_[node].wrap_command({"ss", "-Hlnt"})).empty();
        });
  }

  [[nodiscard]] ProcessResult run_gate_command(HostId gate, const CommandLine& arguments) const {
    return run_process(make_gate_command(gate, arguments));
  }
  [[nodiscard]] std::string log_in(HostId gate, const std::string& user) const {
    return split_lines(run_process_checked(make_gate_command(gate, {"session", "create", user})))
        .at(0);
  }
  [[nodiscard]] int log_out(HostId gate, const std::string& cookie) const {
    return gates_[gate].post("/_gate/logout", {}, cookie).status;
  }

  [[nodiscard]] int get_decision(HostId gate, const std::string& cookie) const {
    const Response response = gates_[gate].authorize("wiki", cookie);
    return response.status == kAllowed ? kAllowed : std::stoi(response.get_header("SG-Refusal"));
  }

  // Returns the first status other than 503, which a gate may return until it has connected to its
  // nodes.
  [[nodiscard]] int wait_for_decision(HostId gate, const std::string& cookie) const {
    int status = 0;
    static_cast<void>(
        wait_until([&] { return (status = get_decision(gate, cookie)) != kUnavailable; }));
    return status;
  }

 private:
  void connect_host(HostId name) {
    const Host& host = hosts_.emplace_back(switch_.wrap_command({"unshare", "--net"}));
    switch_.run_shell(
        fmt::format("ip link add port{} up master bridge0 type veth peer eth0 netns {}", int{name},
                    host.get_pid()));
    host.run_shell(fmt::format(R"(ip address add {}/24 dev eth0
                              ip link set eth0 up
                              ip link set lo up
                              nft add table ip cuts
                              nft add chain ip cuts input '{{ type filter hook input priority 0; }}')",
                               get_host_address(name)));
  }

  void drop_packets(HostId destination, HostId source) {
    hosts_[destination].run_shell("nft add rule ip cuts input ip saddr " +
                                  get_host_address(source) + " drop");
  }

  [[nodiscard]] CommandLine make_gate_command(HostId gate, const CommandLine& arguments) const {
    return hosts_[gate].wrap_command(
        CommandLine{get_build_path("bin/sessiongate"), "-c", gates_[gate].get_config_path()} +
        arguments);
  }

  Host switch_{{"unshare", "--user", "--map-root-user", "--net"}};
  std::deque<Host> hosts_;
  std::deque<Gate> gates_;
  std::array<std::optional<Process>, 5> processes_;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(partition, PartitionFixture)

BOOST_AUTO_TEST_CASE(partitioned_node_neither_loses_nor_resurrects_sessions) {
  const std::string live_cookie = log_in(kEast, "ann");
  const std::string revoked_cookie = log_in(kEast, "bob");
  BOOST_TEST_REQUIRE(wait_for_decision(kWest, revoked_cookie) == kAllowed);

  for (const HostId gate : kGates) drop_requests(gate, kNode1);
  const std::string new_cookie = log_in(kWest, "cy");
  BOOST_TEST(wait_for_decision(kEast, new_cookie) == kAllowed);
  BOOST_TEST(wait_for_decision(kWest, live_cookie) == kAllowed);
  BOOST_TEST_REQUIRE(log_out(kEast, revoked_cookie) == 303);
  BOOST_TEST(get_decision(kWest, revoked_cookie) != kAllowed);

  heal_partitions();
  BOOST_TEST_REQUIRE(
      wait_until([&] { return run_gate_command(kEast, {"cluster", "repair"}).status == 0; }));
  // After the repair, the previously partitioned node can replace another in the quorum.
  for (const HostId gate : kGates) drop_requests(gate, kNode2);
  for (const HostId gate : kGates) {
    BOOST_TEST(wait_for_decision(gate, live_cookie) == kAllowed);
    BOOST_TEST(wait_for_decision(gate, new_cookie) == kAllowed);
    BOOST_TEST(wait_for_decision(gate, revoked_cookie) == kLoggedOut);
  }
}

BOOST_AUTO_TEST_CASE(logout_applies_across_gates_with_different_quorums) {
  const std::string logout_cookie = log_in(kEast, "ann");
  const std::string revoke_all_cookie = log_in(kWest, "bob");
  drop_requests(kEast, kNode3);
  drop_responses(kWest, kNode1);
  for (const std::string& cookie : {logout_cookie, revoke_all_cookie}) {
    BOOST_TEST_REQUIRE(wait_for_decision(kWest, cookie) == kAllowed);
  }
  BOOST_TEST_REQUIRE(log_out(kEast, logout_cookie) == 303);
  BOOST_TEST(wait_for_decision(kWest, logout_cookie) == kLoggedOut);
  BOOST_TEST_REQUIRE(run_gate_command(kEast, {"session", "revoke", "--user", "bob"}).status == 0);
  BOOST_TEST(wait_for_decision(kWest, revoke_all_cookie) == kLoggedOut);

  // The only node that both gates reach loses the tombstones, and node 3 never received them.
  restart_node(kNode2);
  for (const std::string& cookie : {logout_cookie, revoke_all_cookie})
    BOOST_TEST(get_decision(kWest, cookie) != kAllowed);
  heal_partitions();
  for (const std::string& cookie : {logout_cookie, revoke_all_cookie})
    BOOST_TEST(wait_for_decision(kWest, cookie) == kLoggedOut);
}

BOOST_AUTO_TEST_CASE(gate_in_minority_partition_returns_503_and_keeps_sessions) {
  const std::string live_cookie = log_in(kEast, "ann");
  const std::string revoked_cookie = log_in(kEast, "bob");
  for (const std::string& cookie : {live_cookie, revoked_cookie}) {
    BOOST_TEST_REQUIRE(wait_for_decision(kWest, cookie) == kAllowed);
  }
  drop_requests(kEast, kNode3);
  drop_requests(kWest, kNode1);
  drop_requests(kWest, kNode2);

  // kWest has the session in its near cache and on its only reachable node, and receives no
  // invalidation.
  BOOST_TEST_REQUIRE(log_out(kEast, revoked_cookie) == 303);
  BOOST_TEST(get_decision(kWest, revoked_cookie) == kUnavailable);
  BOOST_TEST(get_decision(kWest, live_cookie) == kUnavailable);
  BOOST_TEST(wait_for_decision(kEast, live_cookie) == kAllowed);
  BOOST_TEST(run_gate_command(kWest, {"session", "create", "cy"}).status == 1);
  BOOST_TEST(contains(run_gate_command(kWest, {"session", "revoke", "--user", "cy"}).errors,
                      "unconfirmed"));

  heal_partitions();
  BOOST_TEST(wait_for_decision(kWest, live_cookie) == kAllowed);
  BOOST_TEST(wait_for_decision(kWest, revoked_cookie) == kLoggedOut);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
