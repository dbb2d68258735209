#pragma once

#include <string>

#include "module/oidc/provider_settings.h"
#include "sessiongate/session.h"

namespace sessiongate::oidc {

// Whether an entry of `provider.allow` matches `identity`. `hosted_domain` is the `hd` claim, or
// empty; it matters only with Google's issuer.
[[nodiscard]] bool is_allowed(const ProviderSettings& provider, const Identity& identity,
                              const std::string& hosted_domain);

}  // namespace sessiongate::oidc
