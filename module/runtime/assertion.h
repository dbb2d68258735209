#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lib/crypto/keyring.h"
#include "sessiongate/session.h"

namespace sessiongate {

// Signs identities as short-lived ES256 JWTs. A signing key is derived from each rotating key, so a
// rotation publishes the new key, then signs with it, then removes the old one. Thread-safe.
class AssertionSigner {
 public:
  explicit AssertionSigner(const Keyring& keys);
  ~AssertionSigner();

  // Returns a JWT that is valid for another 40 to 60 seconds. `groups_incomplete` tells the app
  // that the user may be in groups that `groups` lacks.
  [[nodiscard]] std::string sign(std::string_view app, const Session& session,
                                 std::string_view groups, bool groups_incomplete = false);

  // Returns a JSON Web Key Set.
  [[nodiscard]] std::string get_public_keys() const;

 private:
  struct Key;
  std::vector<Key> keys_;  // The first one signs.

  // JWTs are cached, because signing costs many times as much as an authorization request.
  std::mutex mutex_;
  std::unordered_map<std::string, std::string> cache_;
  std::chrono::system_clock::time_point issued_at_;
};

}  // namespace sessiongate
