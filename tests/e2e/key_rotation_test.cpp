#include <sys/stat.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <filesystem>
#include <map>

#include "lib/crypto/keyring.h"
#include "tests/support/site.h"

namespace sessiongate::test {
namespace {

// Two gates, each with its own copy of the key file, as on two hosts. The near caches are disabled,
// so every authorization request unseals the session.
struct TwoGateFixture {
  TwoGateFixture() {
    copy_key_file();
    second.start();
    BOOST_TEST_REQUIRE(wait_until([&] { return are_both_gates_registered(); }));
  }

  bool are_both_gates_registered() {
    return std::ranges::all_of(site.nodes, [](const Memcached& node) {
      return node.send_command("mg sg:gate:1") == "HD\r\n";
    });
  }

  [[nodiscard]] std::string read_key_file() const { return read_file(key_path); }
  void copy_key_file() { second.get_directory().write("sessiongate.key", read_key_file(), 0600); }

  static void reload_gate(Gate& gate) {
    const std::size_t before = gate.get_log().size();
    gate.get_process().signal(SIGHUP);
    BOOST_TEST_REQUIRE(
        wait_until([&] { return contains(gate.get_log().substr(before), "reloaded"); }));
  }

  // Retries, because a gate publishes its loaded keys to the nodes shortly after a reload.
  std::string run_key_command(const std::string& subcommand) {
    ProcessResult result;
    const bool done =
        wait_until([&] { return (result = first.run_command({"key", subcommand})).status == 0; });
    BOOST_TEST_REQUIRE(done, result.errors);
    return result.output;
  }

  void expect_key_command_failure(const std::string& subcommand, const std::string& cause) {
    const std::string before = read_key_file();
    const ProcessResult result = first.run_command({"key", subcommand});
    BOOST_TEST(result.status == 1);
    BOOST_TEST(contains(result.errors, cause), result.errors);
    BOOST_TEST(read_key_file() == before);
  }

  void deploy_key_file() {
    copy_key_file();
    reload_gate(first);
    reload_gate(second);
  }

  Site site{Frontend::kNginx, {.gate = {.store = "cache_sessions = 0"}, .node_count = 3}};
  Gate& first = site.gate;
  Gate second{first.get_config()};
  const std::string key_path = first.get_directory().get_path("sessiongate.key");
};

// Returns the expiry time of each session record on `node`.
std::map<std::string, long> get_session_expiries(const Memcached& node) {
  std::map<std::string, long> expiries;
  for (const std::string& key : node.list_keys()) {
    if (key.at(key.rfind(':') + 1) != 's') continue;
    expiries[key] = std::time(nullptr) + std::stol(node.send_command("mg " + key + " t").substr(4));
  }
  return expiries;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(key_rotation)

BOOST_FIXTURE_TEST_CASE(sessions_survive_staggered_key_reload, TwoGateFixture) {
  // These are not used again until the old key is retired.
  const std::string idle = site.log_in("ann");
  const std::string remembered =
      site.post("/_gate/login", {{"username", "ann"}, {"password", kPassword}, {"remember", "1"}})
          .get_session_cookie();
  const std::string revoked = site.log_in("cy");
  first.run_command_checked({"session", "revoke", "--user", "cy"});
  const std::string token =
      split_lines(first.run_command_checked({"token", "create", "cy", "--app", "wiki"})).at(0);
  const Keyring original = Keyring::load(key_path);
  const auto expiries = get_session_expiries(site.nodes[0]);

  std::vector<std::string> active_cookies;
  const auto expect_shared_sessions = [&] {
    active_cookies.push_back(site.log_in("bob"));
    active_cookies.push_back(second.create_session("bob"));
    for (const std::string& cookie : active_cookies) {
      BOOST_TEST(first.authorize("wiki", cookie).status == 204);
      BOOST_TEST(second.authorize("wiki", cookie).status == 204);
    }
  };
  for (const std::string subcommand : {"rotate", "rotate", "retire"}) {
    BOOST_TEST_INFO_SCOPE(run_key_command(subcommand));
    reload_gate(first);
    expect_shared_sessions();
    copy_key_file();
    reload_gate(second);
    expect_shared_sessions();
  }

  const Keyring rotated = Keyring::load(key_path);
  BOOST_TEST(rotated.list_entries().size() == 1U);
  BOOST_TEST(!rotated.unseal("test", original.seal("test", "text")));
  // Device cookies and second factors depend on these digests.
  BOOST_TEST((rotated.compute_digest("device", "ann") == original.compute_digest("device", "ann")));
  const auto later_expiries = get_session_expiries(site.nodes[0]);
  BOOST_TEST(expiries.size() == 3U);
  for (const auto& [key, expiry] : expiries)
    BOOST_TEST(std::abs(later_expiries.at(key) - expiry) < 10);

  BOOST_TEST(second.authorize("wiki", idle).status == 204);
  BOOST_TEST(second.authorize("wiki", remembered).status == 204);
  BOOST_TEST(site.get("/wiki/", revoked).status == 401);
  BOOST_TEST(site.get("/wiki/", "", {"Authorization: Bearer " + token}).status == 200);
  BOOST_TEST(contains(second.run_command_checked({"session", "revoke", "--user", "ann"}),
                      "Revoked 2 sessions"));
  BOOST_TEST(contains(first.run_command_checked({"session", "revoke", "--user", "bob"}),
                      "Revoked 12 sessions"));
  for (const std::string& cookie :
       {idle, remembered, active_cookies.front(), active_cookies.back()}) {
    BOOST_TEST(site.get("/wiki/", cookie).status == 401);
  }
}

BOOST_FIXTURE_TEST_CASE(rotation_step_requires_every_gate_and_node, TwoGateFixture) {
  expect_key_command_failure("retire", "key rotate");
  run_key_command("rotate");
  reload_gate(first);
  expect_key_command_failure("rotate", "the gate on");
  deploy_key_file();
  run_key_command("rotate");
  reload_gate(first);
  expect_key_command_failure("retire", "the gate on");
  deploy_key_file();
  site.nodes[1].kill();
  expect_key_command_failure("retire", site.nodes[1].get_address());
}

BOOST_FIXTURE_TEST_CASE(rotation_rejects_stale_key_file, TwoGateFixture) {
  const std::string stale = read_key_file();
  for (int step_count = 0; step_count < 2; ++step_count) {
    run_key_command("rotate");
    deploy_key_file();
  }
  first.get_directory().write("sessiongate.key", stale, 0600);
  expect_key_command_failure("rotate", "the newest key file");
}

BOOST_AUTO_TEST_CASE(rotation_keeps_symlink_owner_and_mode) {
  const Memcached node;
  Gate gate({.servers = {node.get_address()}});
  const std::string link = gate.get_directory().get_path("sessiongate.key");
  const std::string file = gate.get_directory().write("secrets/key", read_file(link), 0640);
  std::filesystem::remove(link);
  std::filesystem::create_symlink(file, link);
  const uid_t owner = geteuid() == 0 ? 1 : geteuid();
  const gid_t group = geteuid() == 0 ? 2 : getegid();
  BOOST_TEST_REQUIRE(chown(file.c_str(), owner, group) == 0);

  gate.run_command_checked({"key", "rotate"});
  struct stat after{};
  BOOST_TEST_REQUIRE(stat(file.c_str(), &after) == 0);
  BOOST_TEST(after.st_uid == owner);
  BOOST_TEST(after.st_gid == group);
  BOOST_TEST((after.st_mode & 0777U) == 0640U);
  BOOST_TEST(std::filesystem::is_symlink(link));
  BOOST_TEST(std::ranges::distance(std::filesystem::directory_iterator(
                 gate.get_directory().get_path("secrets"))) == 1);
  BOOST_TEST(contains(gate.run_command_checked({"key", "list", "--json"}), R"("state": "new")"));

  BOOST_TEST_REQUIRE(chmod(file.c_str(), 0644) == 0);
  const ProcessResult refused = gate.run_command({"key", "rotate"});
  BOOST_TEST(refused.status == 2);
  BOOST_TEST(contains(refused.errors, "chmod"));
}

BOOST_AUTO_TEST_CASE(rotation_keeps_comments) {
  const Memcached node;
  Gate gate({.servers = {node.get_address()}});
  const std::string path = gate.get_directory().get_path("sessiongate.key");
  const std::string commented =
      replace_all(read_file(path), "seal-with 1", "seal-with 1 # since May");
  gate.get_directory().write("sessiongate.key", "# Backed up in the vault.\r\n" + commented, 0600);
  gate.run_command_checked({"key", "rotate"});
  gate.run_command_checked({"key", "rotate"});
  BOOST_TEST(read_file(path).ends_with("seal-with 2\n# Backed up in the vault.\n# since May\n"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
