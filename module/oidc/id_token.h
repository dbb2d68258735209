#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "module/oidc/json.h"
#include "module/oidc/provider_settings.h"

// get_verified_claims() and validate_claims() throw Rejection.
namespace sessiongate::oidc {

// Returns the claims of `token`, or std::nullopt if no key in the JWK set `keys` verifies its
// signature.
[[nodiscard]] std::optional<Json> get_verified_claims(const std::string& token, const Json& keys);

// Validates the issuer, audience, `nonce`, subject and validity period in `claims`.
void validate_claims(const Json& claims, const ProviderSettings& provider, std::string_view nonce);

// Returns `iat` minus `auth_time`, or std::nullopt if the provider sent no `auth_time`.
[[nodiscard]] std::optional<std::chrono::duration<double>> get_authentication_age(
    const Json& claims);

}  // namespace sessiongate::oidc
