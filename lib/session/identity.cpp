#include "lib/session/identity.h"

#include <boost/algorithm/string/replace.hpp>
#include <set>
#include <tuple>

#include "lib/base/text.h"
#include "lib/encoding/session_record.h"

namespace sessiongate {
namespace {

using ValidationError = std::optional<std::string>;

constexpr std::size_t kMaxTextBytes = 256;
constexpr std::size_t kMaxGroupNameBytes = 1024;
constexpr std::size_t kMaxAttributeCount = 64;
constexpr std::size_t kMaxAttributeBytes = 4096;

ValidationError validate_size(const std::string& label, std::size_t size, std::size_t max_bytes) {
  if (size <= max_bytes) return std::nullopt;
  return label + " takes " + std::to_string(size) + " bytes; the limit is " +
         std::to_string(max_bytes);
}

ValidationError validate_text(const std::string& label, std::string_view text,
                              std::size_t max_bytes = kMaxTextBytes) {
  if (ValidationError error = validate_size(label, text.size(), max_bytes)) return error;
  if (!is_printable_utf8(text)) return label + " is not UTF-8 or holds a control character";
  return std::nullopt;
}

ValidationError validate_name(const std::string& label, std::string_view name,
                              std::size_t max_bytes = kMaxTextBytes) {
  if (name.empty()) return label + " is empty";
  if (ValidationError error = validate_text(label, name, max_bytes)) return error;
  // HTTP strips such spaces from a header, which would turn one name into another.
  if (trim(name) != name) return label + " starts or ends with a space";
  return std::nullopt;
}

ValidationError validate_group_limits(const std::vector<std::string>& groups) {
  if (groups.size() > kMaxGroupCount) {
    return "the user has more than " + std::to_string(kMaxGroupCount) + " groups";
  }
  return validate_size("the list of groups", join(groups, ",").size(), kMaxGroupListBytes);
}

ValidationError validate_groups(const std::vector<std::string>& groups) {
  if (ValidationError error = validate_group_limits(groups)) return error;
  const std::string label = "a group's name";
  for (const std::string& group : groups) {
    if (ValidationError error = validate_name(label, group, kMaxGroupNameBytes)) return error;
    if (group.contains(',')) return "the group \"" + group + "\" holds a comma";
  }
  return std::nullopt;
}

ValidationError validate_attributes(const std::map<std::string, std::string>& attributes) {
  std::size_t count = 0;
  std::size_t size = 0;
  for (const auto& [name, value] : attributes) {
    if (name == kIncompleteGroupsAttribute || name == kDenyOnlyGroupsAttribute) {
      if (ValidationError error = validate_text(name, value, kMaxGroupListBytes)) return error;
      continue;
    }
    if (++count > kMaxAttributeCount) {
      return "there are more than " + std::to_string(kMaxAttributeCount) + " attributes";
    }
    if (ValidationError error = validate_name("an attribute's name", name)) return error;
    if (ValidationError error = validate_text("the attribute " + name, value, kMaxAttributeBytes)) {
      return error;
    }
    size += name.size() + value.size();
  }
  return validate_size("the list of attributes", size, kMaxAttributeBytes);
}

std::string_view get_attribute(const Identity& identity, std::string_view name) {
  const auto attribute = identity.attributes.find(std::string(name));
  return attribute == identity.attributes.end() ? std::string_view() : attribute->second;
}

}  // namespace

std::string encode_group_name(std::string_view name) {
  std::string encoded;
  for (; !name.empty(); name.remove_prefix(1)) {
    if (name.front() == ',') {
      encoded += "%2C";
    } else if (name.starts_with("%2C") || name.starts_with("%2c") || name.starts_with("%25")) {
      encoded += "%25";
    } else {
      encoded += name.front();
    }
  }
  return encoded;
}

std::string decode_group_name(std::string_view encoded) {
  std::string name = boost::algorithm::replace_all_copy(std::string(encoded), "%2C", ",");
  boost::algorithm::replace_all(name, "%25", "%");
  return name;
}

void mark_groups_incomplete(Identity& identity) {
  identity.attributes[std::string(kIncompleteGroupsAttribute)] = "1";
}

bool has_incomplete_groups(const Identity& identity) {
  return !get_attribute(identity, kIncompleteGroupsAttribute).empty();
}

bool has_incomplete_groups(const Session& session) {
  return !session.attribute(kIncompleteGroupsAttribute).empty();
}

void set_deny_only_groups(Identity& identity, const std::vector<std::string>& names) {
  std::set<std::string> encoded;
  for (const std::string& name : names) {
    const std::string_view trimmed = trim(name);
    if (!trimmed.empty() && is_printable_utf8(trimmed)) encoded.insert(encode_group_name(trimmed));
  }
  std::string list = join({encoded.begin(), encoded.end()}, ",");
  if (list.size() > kMaxGroupListBytes) {
    mark_groups_incomplete(identity);
  } else if (!list.empty()) {
    identity.attributes[std::string(kDenyOnlyGroupsAttribute)] = std::move(list);
  }
}

std::string_view get_deny_only_groups(const Identity& identity) {
  return get_attribute(identity, kDenyOnlyGroupsAttribute);
}

bool have_same_groups(const Identity& left, const Identity& right) {
  const auto get_rule_inputs = [](const Identity& identity) {
    return std::tuple(std::set<std::string_view>(identity.groups.begin(), identity.groups.end()),
                      get_deny_only_groups(identity), has_incomplete_groups(identity));
  };
  return get_rule_inputs(left) == get_rule_inputs(right);
}

bool has_too_many_groups(const Identity& identity) {
  return validate_group_limits(identity.groups).has_value();
}

std::optional<std::string> validate_identity(const Identity& identity) {
  if (ValidationError error = validate_name("the user's name", identity.user, kMaxNameBytes))
    return error;
  if (ValidationError error = validate_text("the display name", identity.name)) return error;
  if (ValidationError error = validate_text("the e-mail address", identity.email)) return error;
  if (ValidationError error = validate_text("the source's name", identity.source)) return error;
  if (ValidationError error = validate_groups(identity.groups)) return error;
  return validate_attributes(identity.attributes);
}

Session make_detached_session(const Identity& identity, const LoginDetails& details) {
  const WallTime now = Clock::get_system_clock().get_wall_time();
  return Session(std::make_shared<const SessionState>(SessionState{
      .times = {.created = now, .last_seen = now, .idle_expiry = now, .absolute_expiry = now},
      .remembered = details.remembered,
      .profile = Profile(identity, details)}));
}

}  // namespace sessiongate
