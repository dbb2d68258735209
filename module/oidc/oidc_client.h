#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "module/oidc/provider_settings.h"
#include "sessiongate/session.h"

namespace sessiongate::oidc {

// State that the authorization request and its callback share.
struct AuthorizationFlow {
  std::string redirect_uri;
  std::string nonce;
  std::string code_verifier;
  bool forces_login = false;  // Even if the user has a session at the provider.
};

// The user whom a provider has authenticated.
struct AuthenticationResult {
  Identity identity;
  std::string subject;
  std::string hosted_domain = {};  // Google's `hd`: the domain that manages the account.
  bool second_factor = false;
  bool is_recent = false;  // Whether the user authenticated just now.
};

// Client of one OpenID Connect provider, which it contacts on first use. Thread-safe. Calls block
// and throw SourceDown, immediately if too many requests to the provider are pending.
class OidcClient {
 public:
  explicit OidcClient(ProviderSettings settings);
  ~OidcClient();

  [[nodiscard]] const ProviderSettings& get_settings() const;

  [[nodiscard]] std::string build_authorization_url(const AuthorizationFlow& flow,
                                                    std::string_view state);

  // Exchanges the authorization `code` for the user's claims. Also throws Rejection.
  [[nodiscard]] AuthenticationResult redeem_code(const AuthorizationFlow& flow,
                                                 std::string_view code);

  // Whether the provider's `allow` setting matches the user.
  [[nodiscard]] bool is_user_allowed(const AuthenticationResult& authentication) const;

  // Fetches the provider's metadata and keys. Returns an error message on failure. Does not throw.
  [[nodiscard]] std::optional<std::string> validate_endpoints();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

using OidcClients = std::vector<std::shared_ptr<OidcClient>>;

// Reads [oidc], and records its validation errors.
[[nodiscard]] OidcClients read_providers(const ConfigTable& providers);

}  // namespace sessiongate::oidc
