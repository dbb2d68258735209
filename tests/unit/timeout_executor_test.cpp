#include "module/clients/timeout_executor.h"

#include <boost/test/unit_test.hpp>
#include <future>

#include "tests/support/users.h"

namespace sessiongate::test {
namespace {

BOOST_AUTO_TEST_SUITE(timeout_executor)

BOOST_AUTO_TEST_CASE(partially_responsive_server_cannot_exhaust_threads) {
  const TimeoutExecutor executor("a server", std::chrono::seconds(2));
  std::promise<void> unlock;
  const auto wait_for_locked_table = [&, unlocked = unlock.get_future().share()](int) {
    try {
      return executor.run([unlocked] {
        unlocked.wait();
        return false;
      });
    } catch (const TimedOut& outage) {
      return contains(outage.what(), "did not respond within");
    }
  };
  BOOST_TEST(wait_for_locked_table(0));
  BOOST_TEST(executor.run([] { return true; }));
  BOOST_TEST(count_in_parallel(8, wait_for_locked_table) <= 4);
  unlock.set_value();
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
