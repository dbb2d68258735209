#pragma once

#include "module/oidc/json.h"
#include "module/oidc/provider_settings.h"
#include "sessiongate/session.h"

// These throw Rejection.
namespace sessiongate::oidc {

// Merges the `userinfo` response into the ID token's `claims`, which take precedence.
void add_userinfo(Json& claims, Json userinfo);

// Does not set the groups; see add_groups().
[[nodiscard]] Identity make_identity(const Json& claims, const ProviderSettings& provider);

}  // namespace sessiongate::oidc
