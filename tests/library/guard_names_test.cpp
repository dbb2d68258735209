#include "tests/library/installation.h"

namespace sessiongate::test {

BOOST_FIXTURE_TEST_SUITE(guard_names, Installation)

BOOST_AUTO_TEST_CASE(deny_matches_folded_names_and_allow_matches_exact_names) {
  const Guard guard(store, {.allow = {"@staff", "ann"}, .deny = {"carol", "@büro"}});
  const auto is_allowed = [&](const Identity& identity) {
    const std::string cookie = log_in(identity).cookie;
    return is_outcome<Session>(guard.check({.method = "GET", .target = "/", .cookie = cookie}));
  };
  BOOST_TEST(!is_allowed({"Carol", {"staff"}}));
  BOOST_TEST(!is_allowed({"bob", {"staff", "BU\u0308RO"}}));
  BOOST_TEST(!is_allowed({"Ann", {"Staff"}}));

  Identity member{"bob"};
  for (int index = 0; index < 2000; ++index) {
    member.groups.push_back(std::string(60, 'g') + std::to_string(index));
  }
  member.groups.emplace_back("staff");
  BOOST_TEST(is_allowed(member));
  member.groups.emplace_back("BU\u0308RO");
  BOOST_TEST(!is_allowed(member));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
