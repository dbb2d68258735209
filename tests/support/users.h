#pragma once

#include <functional>
#include <memory>
#include <string>

#include "lib/crypto/keyring.h"
#include "lib/session/session_store.h"
#include "module/accounts/storage/user_table.h"
#include "module/accounts/user_directory.h"
#include "tests/support/files.h"
#include "tests/support/gate.h"
#include "tests/support/memcached.h"

namespace sessiongate::test {

inline constexpr const char* kHtpasswdSection = R"(
[[users]]
type = "htpasswd"
file = "users.htpasswd"
group_file = "groups"
)";

// An in-process UserDirectory. Initially it reads an htpasswd file with ann (in the group staff)
// and bob, who have kPassword.
struct UserDirectoryFixture {
  UserDirectoryFixture();

  // Replaces the directory with one that has this config. Throws ConfigError.
  void configure(const std::string& toml);
  // Returns another UserDirectory with the same config, as a second gate would have.
  [[nodiscard]] std::unique_ptr<UserDirectory> open_directory() const;

  // These return the result as formatted by format_lookup().
  [[nodiscard]] std::string log_in(std::string_view user,
                                   std::string_view password = kPassword) const;
  [[nodiscard]] std::string find(std::string_view user) const;

  // Logs in with kPassword. Throws if that fails.
  Identity log_in_checked(std::string_view user) const;

  void add_account(const Identity& identity, std::string_view password = kPassword) const;
  void edit_user(const std::string& user, const std::function<void(UserRecord&)>& change) const;

  TempDir temp_directory;
  Keyring keys;
  std::unique_ptr<UserDirectory> directory;
};

// Adds a memcached node and a SessionStore.
struct UserStoreFixture : UserDirectoryFixture {
  // Returns a new SessionStore for `node`, as another process would have.
  [[nodiscard]] std::unique_ptr<SessionStore> open_store() const;

  Memcached node;
  std::unique_ptr<SessionStore> sessions = open_store();
};

// "ann", "ann staff,ops", "denied: REASON" or "unavailable".
[[nodiscard]] std::string format_lookup(const UserLookup& lookup);

// Returns the message of the ConfigError that `call` throws, or an empty string if it throws none.
[[nodiscard]] std::string capture_config_error(const std::function<void()>& call);

// Runs `task(0)` to `task(count - 1)`, each on its own thread. Returns how many returned true.
[[nodiscard]] int count_in_parallel(int count, const std::function<bool(int)>& task);

}  // namespace sessiongate::test
