#pragma once

#include <string>
#include <vector>

#include "module/config/gate_config.h"

namespace sessiongate {

// Returns a message for each rule entry that matches no known user or group, or whose user cannot
// log in because the name is reserved. Creates no SQLite file. Throws SourceDown.
[[nodiscard]] std::vector<std::string> find_rule_warnings(const GateConfig& config);

}  // namespace sessiongate
