#include "module/cli/default_config.h"

#include <boost/test/unit_test.hpp>

#include "tests/support/files.h"

namespace sessiongate::test {

BOOST_FIXTURE_TEST_SUITE(config_without_a_name, TempDir)

BOOST_AUTO_TEST_CASE(single_existing_config_is_selected) {
  const std::string present = write("present.toml", "");
  BOOST_TEST(find_default_config(present, get_path("absent.toml")) == present);
  BOOST_TEST(find_default_config(get_path("absent.toml"), present) == present);
  BOOST_TEST(find_default_config(get_path("./present.toml"), present) ==
             get_path("./present.toml"));
}

BOOST_AUTO_TEST_CASE(two_distinct_configs_throw_usage_error) {
  BOOST_CHECK_THROW((void)find_default_config(write("home.toml", ""), write("etc.toml", "")),
                    UsageError);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
