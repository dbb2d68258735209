#include "module/cli/rule_warnings.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/user_name.h"
#include "lib/session/identity.h"
#include "module/accounts/reserved_names.h"
#include "module/clients/source_error.h"

namespace sessiongate {
namespace {

using Warning = std::optional<std::string>;

Warning check_user_entry(UserDirectory& directory, const std::string& name, bool allows) {
  const UserLookup lookup = directory.identify_user_read_only(name);
  if (const auto* outage = std::get_if<Unavailable>(&lookup)) throw SourceDown(outage->reason);
  const auto* identity = std::get_if<Identity>(&lookup);
  if (identity == nullptr) return "which matches no known user";
  if (allows ? identity->user != name
             : make_username_key(identity->user) != make_username_key(name)) {
    return fmt::format("which is not the name that {} gives the user; write {:?}", identity->source,
                       identity->user);
  }
  if (!allows) return std::nullopt;
  AccountsDatabase& database = directory.get_database();
  const auto record = database.is_pending_creation() ? std::nullopt : find_record(database, name);
  return directory.get_reserved_names()
      .find_conflict(*identity, record)
      .transform([](const std::string& conflict) { return "who cannot log in: " + conflict; });
}

Warning check_group_entry(const KnownGroups& known, const std::string& name, bool allows) {
  const std::string encoded = encode_group_name(name);
  if (known.groups.contains(encoded)) return std::nullopt;
  const auto matches_folded_name = [folded = fold_name(encoded)](const std::string& group) {
    return has_folded_name(group, folded);
  };
  if (const auto similar = std::ranges::find_if(known.groups, matches_folded_name);
      similar != known.groups.end()) {
    if (!allows) return std::nullopt;
    return fmt::format("which is not the source's spelling; write {:?}",
                       '@' + decode_group_name(*similar));
  }
  if (!allows && std::ranges::any_of(known.deny_only_groups, matches_folded_name))
    return std::nullopt;
  return "which is in no group file, and is a group of no account and of no user who has logged in";
}

}  // namespace

std::vector<std::string> find_rule_warnings(const GateConfig& config) {
  std::optional<KnownGroups> known_groups;
  const auto check_entry = [&](const std::string& entry, bool allows) -> Warning {
    if (entry == "*") return std::nullopt;
    if (!entry.starts_with('@')) return check_user_entry(*config.directory, entry, allows);
    if (!known_groups) known_groups = config.directory->list_known_groups();
    return check_group_entry(*known_groups, entry.substr(1), allows);
  };
  std::vector<std::string> warnings;
  for (const auto& [name, app] : config.apps) {
    for (const Rule& rule : app.policy.rules) {
      for (const std::string& entry : rule.subjects.get_entries()) {
        if (const Warning warning = check_entry(entry, rule.is_allow_rule())) {
          warnings.push_back(fmt::format("app.{} {} {:?}, {}", name,
                                         rule.is_allow_rule() ? "allows" : "denies", entry,
                                         *warning));
        }
      }
    }
  }
  return warnings;
}

}  // namespace sessiongate
