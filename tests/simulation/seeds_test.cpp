#include <boost/test/unit_test.hpp>
#include <cstdlib>

#include "tests/simulation/scenario.h"

namespace sessiongate::simulation {
namespace {

std::uint64_t get_env_number(const char* variable, std::uint64_t default_value) {
  const char* const text = secure_getenv(variable);
  return text != nullptr ? std::stoull(text) : default_value;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(seeds)

// SEED is the first seed to run, and SEEDS how many.
BOOST_AUTO_TEST_CASE(invariants_hold_under_random_faults) {
  const std::uint64_t first = get_env_number("SEED", 1);
  const std::uint64_t count = get_env_number("SEEDS", 1000);
  std::map<std::string, int> outcome_counts;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const ScenarioResult result = run_scenario(seed);
    if (!result.violations.empty()) {
      BOOST_FAIL(result.violations.front()
                 << " (" << result.description << "); repeat with SEED=" << seed << " SEEDS=1");
    }
    for (const auto& [outcome, occurrence_count] : result.outcome_counts)
      outcome_counts[outcome] += occurrence_count;
  }
  for (const auto& [outcome, occurrence_count] : outcome_counts)
    BOOST_TEST_MESSAGE(outcome << ": " << occurrence_count);
  BOOST_TEST(!outcome_counts.empty());
  if (count < 100) return;
  for (const char* outcome :
       {"admitted from memory", "admitted by the store", "unavailable", "ended", "expired", "lost",
        "confirmed logout", "unconfirmed logout", "value read", "replaced", "not replaced"}) {
    BOOST_TEST(outcome_counts[outcome] > 0, "no run saw: " << outcome);
  }
}

BOOST_AUTO_TEST_CASE(same_seed_produces_same_outcomes) {
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    BOOST_TEST((run_scenario(seed).outcome_counts == run_scenario(seed).outcome_counts));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::simulation
