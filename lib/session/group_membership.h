#pragma once

#include <string_view>

#include "lib/encoding/group_index.h"
#include "sessiongate/session.h"

// Queries about a session's groups, whose cost does not grow with their number. Thread-safe.
namespace sessiongate {

// Builds the index on first use. It lives as long as `session`.
[[nodiscard]] const GroupIndex& get_group_index(const Session& session);

// Whether the user is in the group whose encoded name is exactly `name`.
[[nodiscard]] bool is_in_group(const Session& session, std::string_view name);

// Whether a deny rule for the group `folded_name` applies: the user is in it under any spelling,
// has it as a deny-only group, or has incomplete groups.
[[nodiscard]] bool may_be_in_group(const Session& session, std::string_view folded_name);

}  // namespace sessiongate
