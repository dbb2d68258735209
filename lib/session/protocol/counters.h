#pragma once

#include <chrono>
#include <span>
#include <string_view>
#include <vector>

#include "lib/replication/operation.h"
#include "lib/session/protocol/results.h"

namespace sessiongate {

// See SessionStore::update_counters. Each replica counts independently; the result is the maximum.
[[nodiscard]] OrUnavailable<std::vector<CounterResult>> apply_counter_changes(
    Operation& operation, std::span<const CounterChange> changes);

// See SessionStore::claim_once. `operation` must require a majority of the replicas.
[[nodiscard]] OrUnavailable<bool> claim_name(Operation& operation, std::string_view name,
                                             std::chrono::seconds period);

}  // namespace sessiongate
