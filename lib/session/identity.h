#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/user_name.h"
#include "sessiongate/session.h"

namespace sessiongate {

// The limits of one user's groups: their count, and their size when joined by commas.
constexpr std::size_t kMaxGroupCount = 5000;
constexpr std::size_t kMaxGroupListBytes = std::size_t{256} * 1024;

// Reserved attributes. Their names are not plain names, so no setting can map them to a header.
constexpr std::string_view kIncompleteGroupsAttribute = "sessiongate:incomplete_groups";
constexpr std::string_view kDenyOnlyGroupsAttribute = "sessiongate:deny_only_groups";

// Returns a source's group `name` in the form that an Identity holds and an app receives. A comma
// becomes "%2C"; a "%" that precedes "2C" or "25" becomes "%25", so distinct names stay distinct.
// Not idempotent: apply it once, where the name enters the gate.
[[nodiscard]] std::string encode_group_name(std::string_view name);
[[nodiscard]] std::string decode_group_name(std::string_view encoded);

// Records that `identity.groups` may lack groups that the user is in. Every deny rule that names a
// group then applies to the user. The mark is a reserved attribute that no app receives.
void mark_groups_incomplete(Identity& identity);
[[nodiscard]] bool has_incomplete_groups(const Identity& identity);
[[nodiscard]] bool has_incomplete_groups(const Session& session);

// Stores `names`, as the source spells them, in a reserved attribute. They match deny rules, but no
// allow rule, and no app receives them. Past kMaxGroupListBytes, marks the groups incomplete.
void set_deny_only_groups(Identity& identity, const std::vector<std::string>& names);
// Returns them encoded and comma-separated.
[[nodiscard]] std::string_view get_deny_only_groups(const Identity& identity);

// Whether every rule treats the groups of `left` and `right` alike. Their order does not matter.
[[nodiscard]] bool have_same_groups(const Identity& left, const Identity& right);

// Whether `identity` is past kMaxGroupCount or kMaxGroupListBytes.
[[nodiscard]] bool has_too_many_groups(const Identity& identity);

// Returns an error if `identity` cannot be passed to an app: invalid UTF-8 or control characters, a
// comma in a group, or a size above the limits.
[[nodiscard]] std::optional<std::string> validate_identity(const Identity& identity);

// A Session that is not stored, for a user who authenticated without a cookie. `identity` must pass
// validate_identity().
[[nodiscard]] Session make_detached_session(const Identity& identity, const LoginDetails& details);

}  // namespace sessiongate
