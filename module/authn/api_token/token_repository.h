#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lib/crypto/keyring.h"
#include "module/accounts/storage/accounts_database.h"
#include "module/authn/api_token/token_text.h"
#include "sessiongate/session.h"

namespace sessiongate {

struct TokenRequest {
  std::string app;
  std::string label = {};
  std::optional<std::chrono::seconds> lifetime = {};
  bool second_factor = false;  // Whether it is valid for an app that requires a second factor.
};

struct TokenRecord {
  std::string id;  // Not a credential, so it may be logged and shown.
  std::string user;
  std::string source;
  std::string app;
  std::string label;
  bool second_factor = false;
  StoredTime created;
  std::optional<StoredTime> expires;
};

// API tokens, for clients that cannot use a login page. Only their hashes are stored. Thread-safe.
// Calls that access the database throw SourceDown.
class TokenRepository {
 public:
  static constexpr std::size_t kMaxTokensPerUser = 100;

  TokenRepository(AccountsDatabase& database, const Keyring& keys)
      : database_(database), keys_(keys) {}

  // Returns the new token, which cannot be shown again. `user` must have logged in, or have been
  // passed to UserDirectory::record_logins().
  [[nodiscard]] std::variant<std::string, Refused> create(const Identity& user,
                                                          const TokenRequest& request);

  // Oldest first.
  [[nodiscard]] std::vector<TokenRecord> list_by_user(const Identity& user);
  [[nodiscard]] std::vector<TokenRecord> list_all();

  // These find expired tokens too.
  [[nodiscard]] std::optional<TokenRecord> find_by_token(std::string_view token);
  [[nodiscard]] std::optional<TokenRecord> find_by_id(std::string_view id);

  // Gates stop accepting `token` once the caller has published a confirmed invalidation for its
  // user.
  void revoke(const TokenRecord& token);

 private:
  [[nodiscard]] std::vector<TokenRecord> select_tokens(std::string_view condition,
                                                       const SqlParameters& values);

  AccountsDatabase& database_;
  const Keyring& keys_;
};

}  // namespace sessiongate
