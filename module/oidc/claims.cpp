#include "module/oidc/claims.h"

#include <fmt/core.h>

#include "lib/base/text.h"
#include "module/oidc/rejection.h"

namespace sessiongate::oidc {
namespace {

std::string get_verified_email(const Json& claims, const ClaimMapping& mapping) {
  const Json& verified = get_member(claims, "email_verified");
  // Some providers send email_verified as a string.
  const bool trusted =
      verified.is_null() ? mapping.trusts_email : verified == true || verified == "true";
  return trusted ? get_string(claims, "email") : "";
}

std::string get_user_name(const Json& claims, const ClaimMapping& mapping) {
  const bool by_email = mapping.user_claim == "email";
  const std::string name = by_email ? to_lower_case(get_verified_email(claims, mapping))
                                    : get_string(claims, mapping.user_claim);
  if (!name.empty()) return name + mapping.user_suffix;
  if (by_email && !get_string(claims, "email").empty()) {
    throw Rejection("the provider has not verified the user's e-mail address");
  }
  throw Rejection(
      fmt::format("the provider sent no claim {}; see scopes and user_claim", mapping.user_claim));
}

}  // namespace

void add_userinfo(Json& claims, Json userinfo) {
  if (get_string(userinfo, "sub") != get_string(claims, "sub")) {
    throw Rejection("the userinfo is not JSON about this user; set userinfo = false to do without");
  }
  // email_verified applies only to the address in the same document.
  if (!claims.contains("email")) {
    claims.erase("email_verified");
  } else if (get_member(claims, "email") != get_member(userinfo, "email")) {
    userinfo.erase("email_verified");
  }
  userinfo.update(claims);
  claims = std::move(userinfo);
}

Identity make_identity(const Json& claims, const ProviderSettings& provider) {
  const ClaimMapping& mapping = provider.claims;
  Identity identity{.user = get_user_name(claims, mapping),
                    .name = get_string(claims, "name"),
                    .email = get_verified_email(claims, mapping),
                    .source = provider.get_source_name()};
  for (const std::string& name : mapping.attributes) {
    if (std::string value = get_string(claims, name); !value.empty()) {
      identity.attributes.emplace(name, std::move(value));
    }
  }
  return identity;
}

}  // namespace sessiongate::oidc
