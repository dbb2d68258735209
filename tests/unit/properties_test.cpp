#include <boost/test/unit_test.hpp>
#include <random>

#include "lib/http/url.h"
#include "tests/fuzz/target.h"

namespace sessiongate::fuzz {
namespace {

constexpr unsigned kSeedCount = 20'000;

// Returns one of `inputs` after up to four mutations. Deterministic for a `seed` on all platforms.
std::string mutate_input(const std::vector<std::string>& inputs, unsigned seed) {
  using namespace std::string_view_literals;
  constexpr std::string_view kSpecialBytes = "\0\1\2\x08\x7f\x80\xff \t\r\n;,=&%+/\\.:@?#"sv;
  std::mt19937 random(seed);
  const auto get_random_below = [&](std::size_t limit) -> std::size_t { return random() % limit; };
  std::string text = inputs[get_random_below(inputs.size())];
  for (std::size_t edits = 1 + get_random_below(4); edits > 0; --edits) {
    const std::size_t offset = get_random_below(text.size() + 1);
    const std::size_t length = 1 + get_random_below(24);
    const char byte = get_random_below(2) == 0
                          ? kSpecialBytes[get_random_below(kSpecialBytes.size())]
                          : static_cast<char>(random());
    const std::string& other = inputs[get_random_below(inputs.size())];
    switch (get_random_below(7)) {
      case 0:
        text.insert(offset, 1, byte);
        break;
      case 1:
        text.insert(offset, length, byte);
        break;
      case 2:
        text.insert(offset, other, get_random_below(other.size()), length);
        break;
      case 3:
        text.erase(offset, length);
        break;
      case 4:
        text.erase(offset, 1);
        break;
      default:
        text.replace(offset, 1, 1, byte);
    }
  }
  return text;
}

void check_input(const Target& target, const std::string& input, const std::string& origin) {
  try {
    target.check(input);
  } catch (const std::exception& failure) {
    BOOST_FAIL(origin << ": " << failure.what()
                      << "; the input starts: " << percent_encode(input.substr(0, 300)));
  }
}

void check_target(const Target& target) {
  const std::vector<std::string> inputs = target.make_seeds();
  BOOST_TEST_REQUIRE(!inputs.empty());
  for (const std::string& input : inputs) check_input(target, input, "unchanged");
  for (unsigned seed = 1; seed <= kSeedCount; ++seed) {
    BOOST_TEST_CHECKPOINT("seed " << seed);  // Shown after a crash.
    check_input(target, mutate_input(inputs, seed), "seed " + std::to_string(seed));
  }
}

BOOST_AUTO_TEST_SUITE(properties)

BOOST_AUTO_TEST_CASE(apache_framing_invariants_hold) { check_target(kApacheFraming); }
BOOST_AUTO_TEST_CASE(cookie_invariants_hold) { check_target(kCookies); }
BOOST_AUTO_TEST_CASE(form_invariants_hold) { check_target(kForms); }
BOOST_AUTO_TEST_CASE(gate_framing_invariants_hold) { check_target(kGateFraming); }
BOOST_AUTO_TEST_CASE(record_invariants_hold) { check_target(kRecords); }
BOOST_AUTO_TEST_CASE(redirect_target_invariants_hold) { check_target(kReturnAddresses); }
BOOST_AUTO_TEST_CASE(token_invariants_hold) { check_target(kTokens); }

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::fuzz
