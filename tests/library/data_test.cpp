#include <future>

#include "tests/library/installation.h"
#include "tests/support/message.h"

namespace sessiongate::test {

BOOST_FIXTURE_TEST_SUITE(session_data, Installation)

BOOST_AUTO_TEST_CASE(values_are_shared_between_store_instances) {
  const LoggedInUser ann = log_in({"ann"});
  const Store other(options);
  const auto other_session = get_outcome<Session>(other.check(ann.cookie));
  const std::string bytes("\0\r\n\xff", 4);

  BOOST_TEST(is_outcome<NoValue>(store.get(ann.session, "step")));
  BOOST_TEST(is_outcome<Saved>(store.set(ann.session, "step", "1")));
  BOOST_TEST(is_outcome<Saved>(other.set(other_session, "step", bytes)));
  BOOST_TEST(is_outcome<Saved>(other.set(other_session, "empty", "")));
  BOOST_TEST(get_outcome<std::string>(store.get(ann.session, "step")) == bytes);
  BOOST_TEST(get_outcome<std::string>(store.get(ann.session, "empty")).empty());

  BOOST_TEST(is_outcome<Saved>(store.erase(ann.session, "step")));
  BOOST_TEST(is_outcome<Saved>(store.erase(ann.session, "never set")));
  BOOST_TEST(
      (get_outcome<SessionValues>(other.get_all(other_session)) == SessionValues{{"empty", ""}}));
  BOOST_TEST(get_outcome<SessionValues>(store.get_all(log_in({"ann"}).session)).empty());
}

BOOST_AUTO_TEST_CASE(data_access_after_revocation_returns_no_session) {
  const Session session = log_in({"ann"}).session;
  BOOST_TEST_REQUIRE(is_outcome<Saved>(store.set(session, "cart", "pears")));
  BOOST_TEST_REQUIRE(is_outcome<Ended>(store.end(session)));
  BOOST_TEST(is_outcome<NoSession>(store.get(session, "cart")));
  BOOST_TEST(is_outcome<NoSession>(store.get_all(session)));
  BOOST_TEST(is_outcome<NoSession>(store.set(session, "cart", "plums")));
  BOOST_TEST(is_outcome<NoSession>(store.erase(session, "cart")));
}

BOOST_AUTO_TEST_CASE(data_stays_available_after_one_node_fails) {
  const Session session = log_in({"ann"}).session;
  BOOST_TEST_REQUIRE(is_outcome<Saved>(store.set(session, "cart", "pears")));
  nodes[0].kill();
  BOOST_TEST(is_outcome<Saved>(store.set(session, "step", "2")));
  BOOST_TEST(get_outcome<std::string>(store.get(session, "cart")) == "pears");
}

BOOST_AUTO_TEST_CASE(write_exceeding_64_kib_is_rejected_and_keeps_old_data) {
  const Session session = log_in({"ann"}).session;
  const SessionValues old = {{"large", std::string(60'000, 'x')}, {"small", "old"}};
  for (const auto& [name, value] : old)
    BOOST_TEST(is_outcome<Saved>(store.set(session, name, value)));

  const auto refused = get_outcome<Refused>(store.set(session, "small", std::string(6'000, 'y')));
  BOOST_TEST(contains(refused.reason, "the limit is 65536"), refused.reason);
  BOOST_TEST((get_outcome<SessionValues>(store.get_all(session)) == old));

  BOOST_TEST(is_outcome<Saved>(store.erase(session, "large")));
  BOOST_TEST(is_outcome<Saved>(store.set(session, "small", std::string(6'000, 'y'))));
}

BOOST_AUTO_TEST_CASE(concurrent_writes_to_different_names_are_all_stored) {
  const Session session = log_in({"ann"}).session;
  std::vector<std::future<void>> writers;
  for (int writer = 0; writer < 8; ++writer) {
    writers.push_back(std::async(std::launch::async, [&, writer] {
      const Store writer_store(options);
      for (int item = 0; item < 10; ++item) {
        const std::string name = std::to_string(writer * 10 + item);
        std::ignore = get_outcome<Saved>(writer_store.set(session, name, name));
      }
    }));
  }
  for (auto& writer : writers) writer.get();
  const auto data = get_outcome<SessionValues>(store.get_all(session));
  BOOST_TEST(data.size() == 80U);
  for (const auto& [name, value] : data) BOOST_TEST(name == value);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
