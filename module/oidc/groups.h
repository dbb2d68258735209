#pragma once

#include "module/oidc/json.h"
#include "module/oidc/provider_settings.h"
#include "sessiongate/session.h"

namespace sessiongate::oidc {

// Sets the groups of `identity` from the groups claim in `claims`. Groups that `mapping.groups`
// excludes, groups that only `userinfo` lists and the components of qualified names become
// deny-only groups. If the claim cannot be read in full, marks the groups as incomplete and logs
// the cause. `userinfo` may be null.
void add_groups(Identity& identity, const Json& claims, const Json& userinfo,
                const ClaimMapping& mapping);

}  // namespace sessiongate::oidc
