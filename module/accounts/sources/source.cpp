#include "module/accounts/sources/source.h"

#include <algorithm>
#include <map>

#include "lib/base/user_name.h"
#include "module/authn/password/password_hash.h"
#include "module/base/log.h"

namespace sessiongate {

std::optional<SourceUser> select_user(std::string_view name,
                                      const std::vector<UserCandidate>& candidates) {
  enum Match : std::uint8_t { kExact, kSameNameKey, kAlias };
  const auto contains_name_key =
      [key = make_username_key(name)](const std::vector<std::string>& names) {
        return std::ranges::count(names, key, make_username_key) > 0;
      };
  std::map<Match, std::vector<const SourceUser*>> matches;
  for (const UserCandidate& candidate : candidates) {
    if (std::ranges::count(candidate.names, name) > 0) {
      matches[kExact].push_back(&candidate.user);
    } else if (contains_name_key(candidate.names)) {
      matches[kSameNameKey].push_back(&candidate.user);
    } else if (contains_name_key(candidate.aliases)) {
      matches[kAlias].push_back(&candidate.user);
    }
  }
  if (matches.empty()) return std::nullopt;
  const std::vector<const SourceUser*>& best = matches.begin()->second;
  if (best.size() == 1) return *best.front();
  log::warning("{:?} cannot log in: {} users match the name", best.front()->identity.user,
               best.size());
  return SourceUser{.identity = {std::string(name)}, .disabled = true};
}

bool Source::check_password(const SourceUser& user, std::string_view password) {
  if (get_hash_class(user.password_hash).empty()) {
    log::warning("{:?} cannot log in: the password is stored in an unknown format, as {:?}",
                 user.identity.user, describe_format(user.password_hash));
  }
  return verify_password(password, user.password_hash);
}

}  // namespace sessiongate
