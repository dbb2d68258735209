#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "lib/crypto/keyring.h"
#include "lib/session/session_store.h"
#include "module/accounts/user_directory.h"
#include "module/authn/api_token/token_text.h"

namespace sessiongate {

// Converts a token into a session for one request. A token that is invalid, revoked, expired or for
// another app yields NoSession. Thread-safe.
class TokenAuthenticator {
 public:
  TokenAuthenticator(UserDirectory& directory, SessionStore& sessions, const Keyring& keys);
  ~TokenAuthenticator();

  // Returns the result from memory, or std::nullopt if authenticate() must be called. Never blocks.
  [[nodiscard]] std::optional<SessionLookupResult> authenticate_from_cache(std::string_view token,
                                                                           std::string_view app);

  // May block on the accounts database. Requires neither memcached nor the user's own source.
  [[nodiscard]] SessionLookupResult authenticate(std::string_view token, std::string_view app);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sessiongate
