#include "module/accounts/sources/ldap_groups.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <ranges>
#include <set>

#include "lib/base/text.h"
#include "lib/base/user_name.h"
#include "lib/session/identity.h"
#include "module/accounts/sources/source.h"
#include "module/base/log.h"

namespace sessiongate {
namespace {

using Filters = std::vector<std::string>;
using EntriesByDn = std::map<std::string, LdapEntry>;

// Keeps a request well below 256 KiB, OpenLDAP's limit for anonymous clients.
constexpr std::size_t kFiltersPerSearch = 100;
constexpr int kMaxEntries = static_cast<int>(kMaxGroupCount) + 1;

// Users have a gidNumber and a cn too.
constexpr std::string_view kHasGroupClass = "(objectClass=posixGroup)(objectClass=group)";
constexpr std::string_view kHasMembers = "(member=*)(uniqueMember=*)(memberUid=*)";

std::string format_member_filter(const std::string& dn) {
  return format_equality_filter("member", dn) + format_equality_filter("uniqueMember", dn);
}

// Active Directory returns a referral to each of these partitions, which hold no groups.
bool is_system_partition(const std::string& dn) {
  const std::string lower_dn = to_lower_case(dn);
  return lower_dn.starts_with("dc=domaindnszones,") || lower_dn.starts_with("dc=forestdnszones,") ||
         lower_dn.starts_with("cn=configuration,");
}

// The binary SID of an Active Directory user's primary group: the user's objectSid with
// primaryGroupID as its last sub-authority, which is 32 bits, little-endian.
std::optional<std::string> get_primary_group_sid(const LdapEntry& user) {
  constexpr std::size_t kMinSidBytes = 12;
  std::string sid = user.get_first_value("objectSid");
  const std::string text = user.get_first_value("primaryGroupID");
  std::uint32_t relative_id = 0;
  if (sid.size() < kMinSidBytes ||
      std::from_chars(text.data(), text.data() + text.size(), relative_id).ec != std::errc()) {
    return std::nullopt;
  }
  sid.resize(sid.size() - sizeof relative_id);
  for (unsigned shift = 0; shift < 32; shift += 8) sid += static_cast<char>(relative_id >> shift);
  return sid;
}

// The group searches of one lookup.
class GroupSearch {
 public:
  GroupSearch(const LdapClient& server, const LdapSettings& settings)
      : server_(server), settings_(settings) {}

  // The groups that match any of `filters`. Stops at kMaxEntries.
  EntriesByDn find_any(const Filters& filters, std::string_view condition = {}) {
    EntriesByDn groups;
    for (const auto batch : filters | std::views::chunk(kFiltersPerSearch)) {
      collect_groups(fmt::format("{}(|{}){}", settings_.group_filter,
                                 join(Filters(std::from_range, batch), ""), condition),
                     groups);
    }
    return groups;
  }

  void mark_incomplete(const std::string& reason) {
    if (incomplete_reason_.empty()) incomplete_reason_ = reason;
  }
  [[nodiscard]] const std::string& get_incomplete_reason() const { return incomplete_reason_; }
  // How many searches lost entries to the server's size limit.
  [[nodiscard]] int get_truncation_count() const { return truncation_count_; }

 private:
  // Adds the entries that match all of the concatenated `filters` to `groups`. Paging lifts the
  // size limit of Active Directory but by default not OpenLDAP's, where the search is split.
  void collect_groups(const std::string& filters, EntriesByDn& groups, bool try_paging = true) {
    if (std::ssize(groups) >= kMaxEntries) return;
    const LdapResult partial = search(filters, false, groups);
    if (!partial.truncated || std::ssize(groups) >= kMaxEntries) return;
    if (try_paging && !search(filters, true, groups).truncated) return;

    std::set<std::string> uuids;
    for (const LdapEntry& entry : partial.entries) uuids.insert(entry.get_first_value("entryUUID"));
    if (uuids.size() >= 2 && !uuids.contains("") && ++split_count_ <= kMaxEntries) {
      // Either half excludes an entry of `partial`, so the recursion ends.
      const std::string& median = *std::next(uuids.begin(), (std::ssize(uuids) - 1) / 2);
      const std::string lower_half =
          format_equality_filter("entryUUID<", median);  // The operator "<=".
      const std::size_t returned_before = returned_count_;
      collect_groups(filters + lower_half, groups, false);
      collect_groups(fmt::format("{}(!{})", filters, lower_half), groups, false);
      // Both halves are empty if the server cannot order entryUUID values.
      if (returned_count_ - returned_before >= partial.entries.size()) return;
    }
    ++truncation_count_;
    mark_incomplete(
        "the group search exceeded the server's size limit; raise the limit for bind_dn, or let it "
        "read entryUUID");
  }

  LdapResult search(const std::string& filters, bool paged, EntriesByDn& groups) {
    LdapResult result = server_.search({.base = settings_.group_base,
                                        .filter = fmt::format("(&{})", filters),
                                        .attributes = {"cn", "entryUUID", "memberOf"},
                                        .paged = paged,
                                        .max_entries = kMaxEntries});
    returned_count_ += result.entries.size();
    for (const LdapEntry& entry : result.entries) groups.try_emplace(entry.dn, entry);
    for (const std::string& dn : result.referral_dns) {
      if (is_system_partition(dn)) continue;
      mark_incomplete(fmt::format(
          "the group search returned a referral to {:?}; set group_base to a subtree without one",
          dn));
    }
    return result;
  }

  const LdapClient& server_;
  const LdapSettings& settings_;
  std::string incomplete_reason_;
  std::size_t returned_count_ = 0;
  int split_count_ = 0;
  int truncation_count_ = 0;
};

// Filters for the primary groups of `user`, which do not list the user as a member.
Filters list_primary_filters(GroupSearch& search, const LdapSettings& settings,
                             const LdapEntry& user) {
  Filters filters;
  if (const std::string gid = user.get_first_value("gidNumber"); !gid.empty()) {
    filters.push_back(
        fmt::format("(&{}(|{}))", format_equality_filter("gidNumber", gid), kHasGroupClass));
  } else if (!settings.active_directory &&
             std::ranges::contains(user.get_values("objectClass"), "posixaccount", to_lower_case)) {
    search.mark_incomplete("bind_dn cannot read gidNumber");
  }
  if (const auto sid = get_primary_group_sid(user)) {
    filters.push_back(format_equality_filter("objectSid", *sid));
  } else if (settings.active_directory) {
    search.mark_incomplete("bind_dn cannot read primaryGroupID or objectSid");
  }
  return filters;
}

// Breadth-first. Groups may contain each other.
EntriesByDn find_memberships(GroupSearch& search, const LdapSettings& settings,
                             const LdapEntry& user, const Filters& primary_filters) {
  EntriesByDn groups;
  Filters filters = primary_filters;
  filters.push_back(format_member_filter(user.dn));
  for (const std::string& name : user.get_values(settings.user_attribute)) {
    filters.push_back(format_equality_filter("memberUid", name));
  }
  while (!filters.empty() && std::ssize(groups) < kMaxEntries) {
    for (auto& [dn, group] : search.find_any(std::exchange(filters, {}))) {
      if (groups.try_emplace(dn, std::move(group)).second && settings.nested_groups) {
        filters.push_back(format_member_filter(dn));
      }
    }
  }
  return groups;
}

// The primary groups under `base` that group_base or group_filter excludes. No memberOf lists them.
std::vector<LdapEntry> find_excluded_primary_groups(const LdapClient& server,
                                                    const LdapSettings& settings,
                                                    const Filters& primary_filters,
                                                    const EntriesByDn& memberships) {
  if (!settings.restricts_groups || primary_filters.empty()) return {};
  LdapResult result = server.search({.base = settings.base,
                                     .filter = fmt::format("(|{})", join(primary_filters, "")),
                                     .attributes = {"cn", "memberOf"}});
  std::erase_if(result.entries,
                [&](const LdapEntry& group) { return memberships.contains(group.dn); });
  return std::move(result.entries);
}

// Such a cn could match an allow rule that names another group by its DN.
bool resembles_dn(const std::string& cn) { return cn.contains(',') && !get_rdn_value(cn).empty(); }

// The name_key() of each cn that one of `memberships` shares with a group that is not among them.
// Returns std::nullopt if a limit kept the search from finding all such groups.
std::optional<std::set<std::string>> find_ambiguous_keys(GroupSearch& search,
                                                         const EntriesByDn& memberships) {
  if (std::ssize(memberships) >= kMaxEntries) return std::nullopt;
  Filters filters;
  for (const LdapEntry& group : memberships | std::views::values) {
    for (const std::string& name : group.get_values("cn"))
      filters.push_back(format_equality_filter("cn", name));
  }
  const int truncation_count = search.get_truncation_count();
  const EntriesByDn same_name_groups =
      search.find_any(filters, fmt::format("(|{}{})", kHasGroupClass, kHasMembers));
  if (std::ssize(same_name_groups) >= kMaxEntries ||
      search.get_truncation_count() > truncation_count) {
    return std::nullopt;
  }
  std::set<std::string> keys;
  for (const auto& [dn, group] : same_name_groups) {
    if (memberships.contains(dn)) continue;
    for (const std::string& name : group.get_values("cn")) keys.insert(make_username_key(name));
  }
  return keys;
}

// Adds the groups in the memberOf of `entry` that `memberships` lacks to `groups.unlisted_names`.
void add_unlisted_parents(LdapGroups& groups, const LdapEntry& entry,
                          const EntriesByDn& memberships) {
  for (const std::string& dn : entry.get_values("memberOf")) {
    if (!memberships.contains(dn)) groups.unlisted_names.push_back(get_rdn_value(dn));
  }
}

}  // namespace

std::vector<std::string> list_membership_attributes() {
  return {"objectClass", "gidNumber", "objectSid", "primaryGroupID", "memberOf"};
}

LdapGroups read_groups(const LdapClient& server, const LdapSettings& settings,
                       const LdapEntry& user) {
  GroupSearch search(server, settings);
  const Filters primary_filters = list_primary_filters(search, settings, user);
  const EntriesByDn memberships = find_memberships(search, settings, user, primary_filters);
  const auto ambiguous_keys = find_ambiguous_keys(search, memberships);
  if (!ambiguous_keys) {
    search.mark_incomplete(fmt::format("a search matched more than {} groups", kMaxGroupCount));
  }

  LdapGroups groups;
  add_unlisted_parents(groups, user, memberships);
  for (const LdapEntry& group :
       find_excluded_primary_groups(server, settings, primary_filters, memberships)) {
    groups.unlisted_names.append_range(group.get_values("cn"));
    if (settings.nested_groups) add_unlisted_parents(groups, group, memberships);
  }
  for (const auto& [dn, group] : memberships) {
    if (settings.nested_groups) add_unlisted_parents(groups, group, memberships);
    if (group.get_values("cn").empty()) {
      search.mark_incomplete(fmt::format("bind_dn cannot read cn of the group {:?}", dn));
    }
    for (const std::string& name : group.get_values("cn")) {
      const bool ambiguous = ambiguous_keys && ambiguous_keys->contains(make_username_key(name));
      groups.names.push_back(ambiguous || !ambiguous_keys || resembles_dn(name) ? dn : name);
      if (resembles_dn(name)) groups.unlisted_names.push_back(name);
      if (ambiguous) groups.ambiguous_names.push_back(name);
    }
  }
  groups.incomplete_reason = search.get_incomplete_reason();
  return groups;
}

void probe_group_search(const LdapClient& server, const LdapSettings& settings) {
  GroupSearch search(server, settings);
  search.find_any({format_equality_filter("memberUid", kProbeName)});
  if (search.get_incomplete_reason().empty()) return;
  log::warning("every deny of a group applies to all users of this directory: {}",
               search.get_incomplete_reason());
}

}  // namespace sessiongate
