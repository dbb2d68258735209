#pragma once

#include <chrono>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lib/config/config_file.h"
#include "sessiongate/session.h"

namespace sessiongate {

class AccountsDatabase;
class ReservedNames;
struct UserRecord;

// No such user, a wrong password or a disabled user. Clients must not learn which.
struct Denied {
  std::string_view reason;  // A fixed reason code, for the log.
};

using UserLookup = std::variant<Identity, Denied, Unavailable>;

// Identifies a user's password at one point in time. Must not be logged or stored.
struct PasswordFingerprint {
  std::string value;
};

// Encoded group names.
struct KnownGroups {
  std::set<std::string> groups;
  std::set<std::string> deny_only_groups;
};

// All user sources: the accounts database, then each [[users]] in order. The first source that has
// a name decides, and owns the name exclusively from that user's first login. Lookups are
// case-insensitive; an Identity has the source's spelling. Thread-safe; calls may block for
// seconds.
class UserDirectory {
 public:
  // Reads [accounts] and [[users]], and records their validation errors. Opens and creates nothing.
  explicit UserDirectory(const ConfigTable& root);
  ~UserDirectory();

  // Call at gate startup. Creates the database, and logs the errors of check_sources(). Throws
  // ConfigError if a file is unusable. An unavailable server is only logged, since it may recover.
  void open();

  // Returns the errors of the configured files and servers. Creates no SQLite file.
  [[nodiscard]] std::vector<std::string> check_sources();

  // Takes as long for an unknown user as for a wrong password.
  [[nodiscard]] UserLookup authenticate(std::string_view user, std::string_view password,
                                        PasswordFingerprint* fingerprint = nullptr);

  // Returns the current identity of `user`, if that user may log in.
  [[nodiscard]] UserLookup find_user(std::string_view user);

  // Like find_user(), and sets `fingerprint` as authenticate() would for the current password.
  [[nodiscard]] UserLookup find_user(std::string_view user, PasswordFingerprint& fingerprint);

  // Returns whether the accounts database or a local source has `user`. Queries no remote source,
  // and returns false during an outage.
  [[nodiscard]] bool is_known_locally(std::string_view user);

  // Call after a login has created its session, which a concurrent CLI command may have missed.
  // Returns Denied if the user was disabled or removed, or the groups or the password changed.
  [[nodiscard]] UserLookup revalidate_login(const Identity& identity,
                                            const PasswordFingerprint* fingerprint = nullptr);

  // Accepts a user whom an external party has authenticated. `identity.source` names that party, as
  // in "oidc:corp". `subject` is its stable id for the user, if it has one. Returns Denied if the
  // user is disabled, or the name belongs to another source or subject.
  [[nodiscard]] UserLookup allow_external_user(const Identity& identity,
                                               std::string_view subject = {});

  // Records a login for each of `identities`, so that sessions created from find_user() alone are
  // revalidated. Throws SourceDown.
  void record_logins(std::span<const Identity> identities);

  // Whether the user's password is stored in the accounts database.
  [[nodiscard]] static bool can_change_password(const Identity& identity);

  // Returns Denied if `old_password` is wrong, so throttle it like a login. A `new_password` that
  // is invalid is rejected with a message. The caller revokes the user's other sessions.
  [[nodiscard]] std::variant<Identity, Denied, Refused, Unavailable> change_password(
      std::string_view user, std::string_view old_password, std::string_view new_password);

  // Like find_user(), but also returns a disabled user.
  [[nodiscard]] UserLookup identify_user(std::string_view user);

  // Like identify_user(), but creates no SQLite file.
  [[nodiscard]] UserLookup identify_user_read_only(std::string_view user);

  // The groups of all records, and of the sources that can list theirs. Creates no SQLite file.
  // Throws SourceDown.
  [[nodiscard]] KnownGroups list_known_groups();

  // Whether the [[users]] named `source_name` is seen to return any user. If not, its query, filter
  // or file may be broken. Throws SourceDown.
  [[nodiscard]] bool has_any_user_in_source(const std::string& source_name);

  // Like find_user(), but queries no server: uses `record` for a remote source or an unreadable
  // file.
  [[nodiscard]] UserLookup get_last_known_identity(const UserRecord& record);

  // Whether the source of `record` is still configured, and whether it is a remote server.
  [[nodiscard]] bool has_configured_source(const UserRecord& record) const;
  [[nodiscard]] bool has_remote_source(const UserRecord& record) const;

  [[nodiscard]] ReservedNames& get_reserved_names();
  [[nodiscard]] AccountsDatabase& get_database();
  [[nodiscard]] std::chrono::seconds get_revalidation_interval() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sessiongate
