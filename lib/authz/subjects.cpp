#include "lib/authz/subjects.h"

#include <algorithm>
#include <charconv>

#include "lib/base/text.h"
#include "lib/base/user_name.h"
#include "lib/session/group_membership.h"
#include "lib/session/identity.h"

namespace sessiongate {
namespace {

// A group's name may have commas, but "ann,bob" and "@staff, @ops" are lists in one string.
bool is_list(std::string_view entry) {
  if (!entry.starts_with('@')) return entry.contains(',');
  take_until(entry, ',');
  while (!entry.empty()) {
    if (trim(take_until(entry, ',')).starts_with('@')) return true;
  }
  return false;
}

// Returns the unescaped cn if `group` is a DN (RFC 4514) that starts with one: "a,b" for
// "cn=a\,b,o=test". The library does not link libldap.
std::optional<std::string> parse_common_name(std::string_view group) {
  if (to_lower_case(take_until(group, '=')) != "cn") return std::nullopt;
  std::string name;
  while (!group.empty() && group.front() != ',') {
    const bool is_escape = group.size() > 2 && group.front() == '\\';
    if (is_escape) group.remove_prefix(1);
    unsigned char byte = 0;
    const std::string_view digits = group.substr(0, 2);
    const bool is_hex =
        is_escape && std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    name += is_hex ? static_cast<char>(byte) : group.front();
    group.remove_prefix(is_hex ? 2 : 1);
  }
  return group.empty() ? std::nullopt : std::optional(name);
}

}  // namespace

Subjects::Subjects(std::vector<std::string> entries, Effect effect)
    : entries_(std::move(entries)), effect_(effect) {
  for (const std::string& entry : entries_) {
    if (entry == "*") {
      has_wildcard_ = true;
    } else if (!entry.starts_with('@')) {
      users_.insert(effect == Effect::kDeny ? fold_name(entry) : entry);
    } else if (const std::string group = entry.substr(1); effect == Effect::kAllow) {
      groups_.push_back(encode_group_name(group));
    } else {
      groups_.push_back(fold_name(encode_group_name(group)));
      // The entry may have been copied from Remote-Groups, where it is encoded already.
      if (group.contains('%')) groups_.push_back(fold_name(group));
      // An LDAP source reports a group's DN only while its cn is ambiguous for the user.
      if (const auto name = parse_common_name(group)) {
        groups_.push_back(fold_name(encode_group_name(*name)));
      }
    }
  }
}

bool Subjects::matches(const Session* session) const {
  if (has_wildcard_) return true;
  if (session == nullptr) return false;
  if (effect_ == Effect::kAllow) {
    return users_.contains(session->user()) || std::ranges::any_of(groups_, [&](const auto& group) {
             return is_in_group(*session, group);
           });
  }
  return (!users_.empty() && users_.contains(fold_name(session->user()))) ||
         std::ranges::any_of(groups_,
                             [&](const auto& group) { return may_be_in_group(*session, group); });
}

std::optional<std::string> validate_subject(const std::string& entry) {
  const bool is_single_name =
      !entry.empty() && entry != "@" && !entry.contains('*') && !is_list(entry);
  if (is_single_name || entry == "*") return std::nullopt;
  return "has \"" + entry + R"("; each entry is one user, one "@group" or "*")";
}

}  // namespace sessiongate
