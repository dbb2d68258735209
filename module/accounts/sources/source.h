#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "module/clients/source_error.h"
#include "sessiongate/session.h"

namespace sessiongate {

struct SourceUser {
  Identity identity;               // `user` is spelled as the source spells it.
  std::string password_hash = {};  // Empty if the source verifies passwords itself.
  bool disabled = false;
  std::string entry = {};  // The source's own key for the user, such as a DN.
  // Changes with the password, for a source that does not return password_hash. May be empty.
  std::string password_version = {};
};

// A user whom a server returned for a name.
struct UserCandidate {
  SourceUser user;
  std::vector<std::string> names;
  std::vector<std::string> aliases;  // Such as an e-mail address. Any user's name takes precedence.
};

// Returns the candidate that `name` identifies. Servers match loosely ("ann" for "änn"), which
// would give an attacker many names for one user, so such matches are dropped. If several remain,
// returns a disabled user, so that the lookup does not fall through to the next source.
[[nodiscard]] std::optional<SourceUser> select_user(std::string_view name,
                                                    const std::vector<UserCandidate>& candidates);

// The user name that Source::check_health() looks up.
constexpr const char* kProbeName = "sessiongate-check";

// One [[users]] section. Thread-safe. Calls throw SourceDown if the result cannot be determined.
class Source {
 public:
  virtual ~Source() = default;

  // Returns the single user that `name` identifies, case-insensitively.
  [[nodiscard]] virtual std::optional<SourceUser> find_user(std::string_view name) = 0;

  // `password` is not empty. The default implementation verifies it against `user.password_hash`.
  [[nodiscard]] virtual bool check_password(const SourceUser& user, std::string_view password);

  // Whether calls block on a remote server.
  [[nodiscard]] virtual bool is_remote() const = 0;

  // A hash of each class that is known to be in use.
  [[nodiscard]] virtual std::vector<std::string> get_sample_hashes() { return {}; }

  // For a source that can enumerate its users: whether it has any user, and all its groups.
  [[nodiscard]] virtual bool has_any_user() { return false; }
  [[nodiscard]] virtual std::vector<std::string> list_groups() { return {}; }

  // Probes the source and returns its errors. Each message names the location and the remedy.
  [[nodiscard]] virtual std::vector<std::string> check_health() = 0;
};

}  // namespace sessiongate
