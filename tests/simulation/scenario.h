#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace sessiongate::simulation {

struct ScenarioResult {
  std::string description;
  std::vector<std::string> violations;
  std::map<std::string, int> outcome_counts;
};

// Runs two gates and a native handler under a random workload with random node faults. `seed`
// determines everything, including the node count and the fault profile.
[[nodiscard]] ScenarioResult run_scenario(std::uint64_t seed);

}  // namespace sessiongate::simulation
