#include "module/oidc/allow_list.h"

#include <fmt/core.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/session/identity.h"
#include "module/base/log.h"

namespace sessiongate::oidc {
namespace {

// Anyone who once received mail at an address can register a private Google account for it, and
// keep it. Returns the user's name with the domain that manages the account in place of the
// address's domain; for a private account that is empty.
std::string get_managed_name(const ProviderSettings& provider, const Identity& identity,
                             const std::string& hosted_domain) {
  const std::string email = to_lower_case(identity.email);
  if (email.ends_with("@gmail.com") || email.ends_with("@googlemail.com")) return identity.user;
  return fmt::format("{}@{}{}", email.substr(0, email.rfind('@')), hosted_domain,
                     provider.claims.user_suffix);
}

}  // namespace

bool is_allowed(const ProviderSettings& provider, const Identity& identity,
                const std::string& hosted_domain) {
  const bool by_email = provider.claims.user_claim == "email";
  bool lacks_hosted_domain = false;
  for (const std::string& entry : provider.allow) {
    if (entry.starts_with('@')) {
      if (std::ranges::contains(identity.groups, encode_group_name(entry.substr(1)))) return true;
    } else if (entry.find_first_of("*?[") == std::string::npos) {
      // Except for e-mail addresses, names that differ in case may be different users of the
      // provider.
      if (by_email ? matches_glob(entry, identity.user) : entry == identity.user) return true;
    } else if (matches_glob(entry, identity.user)) {
      if (!provider.is_google() || !by_email ||
          matches_glob(entry, get_managed_name(provider, identity, hosted_domain))) {
        return true;
      }
      lacks_hosted_domain = true;
    }
  }
  if (lacks_hosted_domain) {
    log::warning(
        "{:?} matches a pattern in oidc.{}.allow, but the account's hd claim {:?} does not",
        identity.user, provider.name, hosted_domain);
  }
  return false;
}

}  // namespace sessiongate::oidc
