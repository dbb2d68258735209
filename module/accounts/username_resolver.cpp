#include "module/accounts/username_resolver.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/base/user_name.h"
#include "lib/session/identity.h"
#include "module/base/log.h"

namespace sessiongate {
namespace {

// A second factor is bound to one spelling in one source. If either changed, the password alone
// would be enough to log in.
bool would_lose_second_factor(const UserTable& table, const Identity& old_identity,
                              const Identity& new_identity) {
  if (old_identity.user == new_identity.user && old_identity.source == new_identity.source)
    return false;
  if (!table.has_second_factor(old_identity)) return false;
  log::warning(
      "{:?} of {} is denied, since {:?} of {} has a second factor; undo the renaming, or run "
      "`sessiongate user reset-2fa`",
      new_identity.user, new_identity.source, old_identity.user, old_identity.source);
  return true;
}

}  // namespace

std::optional<SourceUser> query_user_source(Source& source, std::string_view source_name,
                                            std::string_view name) {
  std::optional<SourceUser> user = source.find_user(name);
  if (!user) return std::nullopt;
  user->identity.source = source_name;
  std::vector<std::string>& groups = user->identity.groups;
  for (std::string& group : groups) group = encode_group_name(group);
  // Servers list groups in any order, and another order must not look like a change.
  if (source.is_remote()) std::ranges::sort(groups);
  groups.erase(std::ranges::unique(groups).begin(), groups.end());
  return user;
}

Source* UsernameResolver::find_source(std::string_view name) const {
  const auto named = std::ranges::find(sources_, name, &NamedSource::name);
  return named == sources_.end() ? nullptr : named->source.get();
}

bool UsernameResolver::owns_name(const UserRecord& record) const {
  return record.is_account() || record.is_external ||
         find_source(record.identity.source) != nullptr;
}

std::variant<ResolvedUser, Denied> UsernameResolver::resolve_name(std::string_view name) const {
  name = trim(name);
  if (make_username_key(name).empty()) return kUnknownUser;
  auto first = resolve_as_typed(name);
  const auto* typed = std::get_if<ResolvedUser>(&first);
  if (typed == nullptr || typed->source == nullptr || typed->user.identity.user == name) {
    return first;
  }
  // An alias, such as an e-mail address, resolved to a name. The source must own that name too.
  auto second = resolve_as_typed(typed->user.identity.user);
  const auto* named = std::get_if<ResolvedUser>(&second);
  if (named == nullptr || named->source != typed->source ||
      named->user.identity.user != typed->user.identity.user ||
      named->user.entry != typed->user.entry) {
    return kNameTaken;
  }
  return second;
}

std::variant<ResolvedUser, Denied> UsernameResolver::resolve_as_typed(std::string_view name) const {
  std::optional<UserRecord> record;
  database_.use_connection(
      [&](SqlConnection& connection) { record = UserTable(connection).find_user(name); });
  if (record && (record->is_account() || record->is_external)) {
    return ResolvedUser{
        {record->identity, record->password_hash, record->disabled}, nullptr, record};
  }
  const bool has_owner = record && owns_name(*record);
  for (const auto& [source_name, source, trusted_names] : sources_) {
    if (has_owner && source_name != record->identity.source) continue;
    std::optional<SourceUser> user = query_user_source(*source, source_name, name);
    // A case-sensitive query finds "JSmith" only under that spelling.
    if (!user && has_owner && source->is_remote() && record->identity.user != name) {
      user = query_user_source(*source, source_name, record->identity.user);
    }
    if (user) {
      user->disabled = user->disabled || (record && record->disabled);
      return ResolvedUser{*user, source.get(), record};
    }
  }
  return has_owner ? Denied{kRemovedAtSource} : kUnknownUser;
}

std::optional<Denied> UsernameResolver::claim_name(const UserTable& table, UserRecord login) const {
  const std::optional<UserRecord> record = table.find_user(login.identity.user);
  if (record && record->disabled) return Denied{"disabled"};
  if (record && owns_name(*record)) {
    const bool respelled = record->identity.user != login.identity.user;
    if (record->identity.source != login.identity.source ||
        record->is_external != login.is_external || record->subject != login.subject ||
        (respelled && login.is_external && login.subject.empty())) {
      return kNameTaken;
    }
    if (record->is_account()) login = *record;
  } else if (login.is_account()) {
    return kUnknownUser;
  }
  if (record && would_lose_second_factor(table, record->identity, login.identity)) {
    return Denied{"renamed_with_second_factor"};
  }
  login.last_login = get_current_stored_time();
  table.put_record(login);
  return std::nullopt;
}

}  // namespace sessiongate
