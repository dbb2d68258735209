#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <boost/test/unit_test.hpp>
#include <thread>
#include <utility>

#include "tests/store/installation.h"

namespace sessiongate::test {
namespace {

using Values = std::map<std::string, std::string>;

struct SessionDataFixture : StoreFixture {
  [[nodiscard]] bool write_value(std::string_view name,
                                 std::optional<std::string_view> value) const {
    return std::holds_alternative<std::monostate>(store->write_data(login.session, name, value));
  }
  [[nodiscard]] bool is_write_rejected(std::string_view name, std::string_view value) const {
    return std::holds_alternative<Refused>(store->write_data(login.session, name, value));
  }
  [[nodiscard]] Values read_values() const {
    return std::get<Values>(store->read_data(login.session));
  }

  std::unique_ptr<SessionStore> store = open_store();
  Login login = log_in(*store, "ann");
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(session_data, SessionDataFixture)

BOOST_AUTO_TEST_CASE(values_are_set_replaced_and_erased) {
  const std::string binary("\0\r\nEND\r\n\xff", 9);
  BOOST_TEST(read_values().empty());
  BOOST_TEST(
      (write_value("cart", "tea") && write_value("step", "1") && is_write_rejected("", "x")));
  BOOST_TEST((write_value("cart", binary) && write_value("step", std::nullopt) &&
              write_value("empty", "")));
  BOOST_TEST((read_values() == Values{{"cart", binary}, {"empty", ""}}));
  BOOST_TEST(std::get<Values>(store->read_data(log_in(*store, "ann").session)).empty());
}

BOOST_AUTO_TEST_CASE(revocation_deletes_session_data) {
  BOOST_TEST(write_value("cart", "tea"));
  BOOST_TEST(store->revoke_session(login.session).session_count == 1);
  BOOST_TEST(sum_statistic("delete_hits") == 3);
  BOOST_TEST(std::holds_alternative<NoSession>(store->read_data(login.session)));
  BOOST_TEST(std::holds_alternative<NoSession>(store->write_data(login.session, "cart", "more")));
}

BOOST_AUTO_TEST_CASE(size_limit_is_exact_and_rejected_write_keeps_old_data) {
  const std::string max_value((std::size_t{64} * 1024) - 4, 'x');
  BOOST_TEST(write_value("cart", max_value));
  BOOST_TEST((is_write_rejected("cart", max_value + "x") && is_write_rejected("a", "") &&
              is_write_rejected(std::string(251, 'n'), "")));
  BOOST_TEST((read_values() == Values{{"cart", max_value}}));
  BOOST_TEST((write_value("cart", std::nullopt) && write_value("next", max_value)));
}

BOOST_AUTO_TEST_CASE(concurrent_writes_to_different_names_all_persist) {
  std::atomic<int> written = 0;
  {
    std::vector<std::jthread> threads;
    for (const char letter : std::string("abcdef")) {
      threads.emplace_back([&, letter] {
        for (int count = 0; count < 20; ++count) {
          written += write_value(letter + std::to_string(count), "value") ? 1 : 0;
        }
      });
    }
  }
  BOOST_TEST(written == 120);
  BOOST_TEST(read_values().size() == 120);
}

BOOST_AUTO_TEST_CASE(stale_replica_does_not_restore_old_or_deleted_value) {
  BOOST_TEST((write_value("cart", "tea") && write_value("step", "1")));
  options.servers.pop_back();
  std::unique_ptr<SessionStore> all_three = std::exchange(store, open_store());
  BOOST_TEST((write_value("cart", std::nullopt) && write_value("step", "2")));
  store = std::move(all_three);
  nodes[0].restart();
  BOOST_TEST((read_values() == Values{{"step", "2"}}));
  nodes[1].restart();
  BOOST_TEST((read_values() == Values{{"step", "2"}}));
}

BOOST_AUTO_TEST_CASE(later_write_wins_despite_clock_skew) {
  clock.sleep(std::chrono::seconds(4));
  BOOST_TEST(write_value("step", "2"));
  store = std::make_unique<SessionStore>(options, SessionStore::MaintenanceMode::kInline);
  BOOST_TEST(write_value("step", "1"));
  BOOST_TEST(read_values().at("step") == "1");
}

BOOST_AUTO_TEST_CASE(forked_child_does_not_use_parent_connections) {
  const std::uint64_t connections = nodes[0].get_statistic("total_connections");
  const pid_t child = fork();
  if (child == 0) {
    const bool written = write_value("from", "child");
    store.reset();
    _exit(written ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  BOOST_TEST(status == 0);
  BOOST_TEST(read_values().at("from") == "child");
  BOOST_TEST(nodes[0].get_statistic("total_connections") ==
             connections + 2);  // The child's, and stat()'s.
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
