#include "sessiongate/session.h"

#include <tuple>

#include "lib/base/text.h"
#include "lib/encoding/session_record.h"
#include "lib/session/group_membership.h"
#include "lib/session/identity.h"

namespace sessiongate {

using Field = Profile::Field;

bool Identity::operator==(const Identity& other) const {
  return std::tie(user, groups, name, email, source, attributes) ==
         std::tie(other.user, other.groups, other.name, other.email, other.source,
                  other.attributes);
}

std::string Session::id() const { return format_session_id(state_->id); }

std::string_view Session::user() const { return state_->profile.get_field(Field::kUser); }
std::string_view Session::groups() const { return state_->profile.get_field(Field::kGroups); }
std::string_view Session::name() const { return state_->profile.get_field(Field::kName); }
std::string_view Session::email() const { return state_->profile.get_field(Field::kEmail); }
std::string_view Session::source() const { return state_->profile.get_field(Field::kSource); }
std::string_view Session::address() const { return state_->profile.get_field(Field::kAddress); }
std::string_view Session::browser() const { return state_->profile.get_field(Field::kBrowser); }

std::string_view Session::attribute(std::string_view name) const {
  return state_->profile.get_attribute(name);
}

bool Session::in_group(std::string_view group) const {
  return group.contains(',') ? is_in_group(*this, encode_group_name(group))
                             : is_in_group(*this, group);
}

Identity Session::identity() const {
  Identity identity{.user = std::string(user()),
                    .name = std::string(name()),
                    .email = std::string(email()),
                    .source = std::string(source()),
                    .attributes = state_->profile.get_attributes()};
  for (std::string_view rest = groups(); !rest.empty();) {
    identity.groups.emplace_back(take_until(rest, ','));
  }
  return identity;
}

bool Session::second_factor() const { return state_->profile.has_second_factor(); }
bool Session::remembered() const { return state_->remembered; }

Session::Time Session::created() const { return state_->times.created; }
Session::Time Session::last_seen() const { return state_->times.last_seen; }
Session::Time Session::expires() const { return state_->times.idle_expiry; }

}  // namespace sessiongate
