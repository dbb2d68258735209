#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "lib/session/session_store.h"
#include "module/cli/command.h"

namespace sessiongate {

// Waits until no process accepts the revoked sessions. Throws CommandUnconfirmed if the revocation
// is unconfirmed.
void confirm_revocation(const RevocationResult& revocation);

// std::monostate is null in JSON and a dash in a table.
using Cell = std::variant<std::monostate, std::string, std::vector<std::string>, bool, std::int64_t,
                          std::chrono::system_clock::time_point>;

inline const Parameter kJsonFlag = {"--json", Parameter::kFlag, "Print JSON instead of a table"};

// Prints a table or, with kJsonFlag, an array of objects whose keys are the columns.
void print_listing(const Arguments& arguments, const std::vector<std::string>& columns,
                   const std::vector<std::vector<Cell>>& rows);

}  // namespace sessiongate
