#pragma once

#include <chrono>
#include <map>
#include <set>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <vector>

#include "lib/session/session_store.h"
#include "module/accounts/storage/user_table.h"
#include "module/accounts/user_directory.h"
#include "module/authn/api_token/token_repository.h"

namespace sessiongate {

// Revokes the access of users who were removed or disabled at their source, or whose groups
// changed. Only a removal deletes tokens. An unavailable source or store changes nothing. Not
// thread-safe.
class UserRevalidator {
 public:
  UserRevalidator(UserDirectory& directory, SessionStore& sessions, const Keyring& keys)
      : directory_(directory), sessions_(sessions), tokens_(directory.get_database(), keys) {}

  // Returns the delay until the next call. One call detects changes and the next acts on those that
  // persist, so that a file or table that is being rewritten causes no revocation.
  std::chrono::milliseconds run_pass(const std::stop_token& stop);

 private:
  // The sessions and tokens of one user that must be revoked.
  struct StaleAccess {
    [[nodiscard]] bool empty() const { return sessions.empty() && tokens.empty() && !updated; }

    std::vector<Session> sessions;
    std::vector<TokenRecord> tokens;
    std::optional<UserRecord> updated;  // Set if the record, which tokens use, is stale.
    std::string_view reason;
  };

  void find_stale_users(const std::stop_token& stop);
  void revoke_stale_access(const std::string& user);
  // Returns std::nullopt if the source or the store is unavailable.
  [[nodiscard]] std::optional<StaleAccess> find_stale_access(const UserRecord& record,
                                                             bool may_have_tokens);
  [[nodiscard]] StaleAccess compare_with_lookup(const UserRecord& record, const UserLookup& lookup,
                                                const std::vector<Session>& sessions,
                                                const std::vector<TokenRecord>& tokens);
  // Whether `user`, whom the source did not find, is still absent while the source works. Throws
  // SourceDown.
  [[nodiscard]] bool confirm_removal(const Identity& user);
  [[nodiscard]] std::optional<std::size_t> compute_fingerprint(const UserRecord& record);

  UserDirectory& directory_;
  SessionStore& sessions_;
  TokenRepository tokens_;
  std::vector<std::string> stale_users_;
  std::unordered_map<std::string, std::size_t>
      valid_fingerprints_;                           // By user, when last validated.
  std::map<std::string, int> consecutive_failures_;  // By source.
  std::set<std::string> empty_sources_;              // Sources that returned no user in this pass.
};

}  // namespace sessiongate
