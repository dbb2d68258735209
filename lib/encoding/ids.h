#pragma once

#include <array>
#include <boost/uuid/uuid.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sessiongate {

using SessionId = boost::uuids::uuid;

// A keyed hash of a user's name. It determines the placement of the user's records without
// revealing the name.
using UserHash = std::array<std::uint8_t, 12>;

// A hash of a cookie's secret, which is all that the store keeps of it.
using Verifier = std::array<std::uint8_t, 16>;

// A random value that identifies a writer.
using Nonce = std::array<std::uint8_t, 8>;

// Matches every user. Used when the affected user is unknown.
constexpr UserHash kAllUsers{};

[[nodiscard]] SessionId generate_session_id();
[[nodiscard]] Nonce generate_nonce();

// A successor keeps the first half of its predecessor's id, so that a revocation can distinguish it
// from a new login. Returns the lowest id with the same first half as `id`.
[[nodiscard]] SessionId get_family_id(SessionId id);
// Returns `generate_id` with the first half of `predecessor`.
[[nodiscard]] SessionId make_successor_id(const SessionId& predecessor, SessionId new_id);

[[nodiscard]] std::string format_session_id(const SessionId& id);
// Accepts the 36-character form, in upper or lower case.
[[nodiscard]] std::optional<SessionId> parse_session_id(std::string_view text);

}  // namespace sessiongate
