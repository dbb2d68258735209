#include "module/accounts/reserved_names.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/base/user_name.h"

namespace sessiongate {

void ReservedNames::reserve_name(std::string_view user, const std::string& app) {
  apps_by_name_key_.emplace(make_username_key(user), app);
}

void ReservedNames::restrict_source(const std::string& source,
                                    const std::vector<std::string>& trusted_names,
                                    std::string setting) {
  Restriction& restriction = restrictions_by_source_[source];
  std::ranges::transform(trusted_names, std::back_inserter(restriction.folded_globs), fold_name);
  restriction.setting = std::move(setting);
}

std::optional<std::string> ReservedNames::find_conflict(
    const Identity& identity, const std::optional<UserRecord>& record) const {
  if (record && record->identity.user == identity.user &&
      record->identity.source == identity.source && record->denial_reason != kRemovedAtSource) {
    return std::nullopt;
  }
  return find_conflict_outside(identity, {});
}

std::optional<std::string> ReservedNames::find_conflict_outside(const Identity& identity,
                                                                std::string_view app) const {
  const std::string key = make_username_key(identity.user);
  const auto restriction = restrictions_by_source_.find(identity.source);
  if (restriction == restrictions_by_source_.end() ||
      matches_any_glob(restriction->second.folded_globs, key)) {
    return std::nullopt;
  }
  const auto [first, last] = apps_by_name_key_.equal_range(key);
  const auto listing = std::find_if(first, last, [&](const auto& it) { return it.second != app; });
  if (listing == last) return std::nullopt;
  return fmt::format(
      "app.{} allows {:?} by name, and anyone who may register in {} could choose that name; if "
      "this is the intended user, add the name to {}",
      listing->second, identity.user, identity.source, restriction->second.setting);
}

}  // namespace sessiongate
