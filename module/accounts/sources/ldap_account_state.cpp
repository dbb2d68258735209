#include "module/accounts/sources/ldap_account_state.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <ctime>

#include "lib/base/text.h"

namespace sessiongate {
namespace {

constexpr std::time_t kSecondsPerDay = 86'400;

// The account is inactive if one of these is TRUE.
constexpr std::array kFlagAttributes = {"nsAccountLock", "pwdReset", "loginDisabled",
                                        "ds-pwp-account-disabled", "msDS-UserAccountDisabled"};
// The account expires at these GeneralizedTime values.
constexpr std::array kExpirationAttributes = {"pwdEndTime", "krbPrincipalExpiration",
                                              "loginExpirationTime",
                                              "ds-pwp-account-expiration-time"};

// Returns -1, which also means "unset" in the shadow attributes, if `attribute` is not an integer.
std::int64_t get_integer(const LdapEntry& entry, const char* attribute) {
  const std::string text = entry.get_first_value(attribute);
  std::int64_t value = -1;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

// Parses GeneralizedTime (RFC 4517), in which minutes and seconds are optional. Drops a fraction.
std::optional<std::time_t> parse_generalized_time(const std::string& text) {
  const std::size_t zone_index = text.find_first_of("Z+-");
  if (zone_index == std::string::npos) return std::nullopt;
  const std::string padded = fmt::format(
      "{:0<14}{}", text.substr(0, text.find_first_not_of("0123456789")), text.substr(zone_index));
  std::tm fields{};
  if (strptime(padded.c_str(), "%Y%m%d%H%M%S%z", &fields) == nullptr) return std::nullopt;
  const long utc_offset = fields.tm_gmtoff;
  return timegm(&fields) - utc_offset;
}

// A malformed time counts as outside the period.
std::optional<std::string> check_validity_period(const LdapEntry& entry, std::time_t now) {
  for (const char* attribute : kExpirationAttributes) {
    const std::string value = entry.get_first_value(attribute);
    if (!value.empty() && parse_generalized_time(value).value_or(now) <= now) {
      return fmt::format("{} is {:?}", attribute, value);
    }
  }
  const std::string start = entry.get_first_value("pwdStartTime");
  if (!start.empty() && parse_generalized_time(start).value_or(now + 1) > now) {
    return fmt::format("pwdStartTime is {:?}", start);
  }
  return std::nullopt;
}

// The attributes of shadowAccount count days since 1970, as in shadow(5).
std::optional<std::string> check_shadow_account(const LdapEntry& entry, std::time_t now) {
  const std::int64_t today = now / kSecondsPerDay;
  const std::int64_t expiration_day = get_integer(entry, "shadowExpire");
  if (expiration_day >= 0 && today >= expiration_day) return "shadowExpire is in the past";
  const std::int64_t change_day = get_integer(entry, "shadowLastChange");
  const std::int64_t max_days = get_integer(entry, "shadowMax");
  const std::int64_t inactive_days = get_integer(entry, "shadowInactive");
  if (change_day > 0 && max_days >= 0 && inactive_days >= 0 && today - change_day >= max_days &&
      today - change_day - max_days >= inactive_days) {
    return "shadowLastChange + shadowMax + shadowInactive is in the past";
  }
  return std::nullopt;
}

std::optional<std::string> check_windows_account(const LdapEntry& entry, std::time_t now) {
  constexpr std::int64_t kDisabledBit = 2;
  constexpr std::int64_t kTicksPerSecond = 10'000'000;
  constexpr std::int64_t kSecondsFrom1601To1970 = 11'644'473'600;
  if (!entry.get_values("userAccountControl").empty() &&
      (get_integer(entry, "userAccountControl") & kDisabledBit) != 0) {
    return "userAccountControl has the ACCOUNTDISABLE flag";
  }
  const std::int64_t expiration = get_integer(entry, "accountExpires") / kTicksPerSecond;
  if (expiration > 0 && expiration < kSecondsFrom1601To1970 + now) {
    return "accountExpires is in the past";
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> list_account_state_attributes() {
  std::vector<std::string> attributes = {
      "userAccountControl", "accountExpires", "pwdAccountLockedTime",
      "pwdStartTime",       "shadowExpire",   "shadowLastChange",
      "shadowMax",          "shadowInactive"};
  attributes.append_range(kFlagAttributes);
  attributes.append_range(kExpirationAttributes);
  return attributes;
}

std::optional<std::string> find_inactive_reason(const LdapEntry& entry, bool active_directory) {
  if (active_directory && entry.get_values("userAccountControl").empty()) {
    return "bind_dn cannot read userAccountControl";
  }
  for (const char* attribute : kFlagAttributes) {
    if (to_lower_case(entry.get_first_value(attribute)) == "true")
      return fmt::format("{} is TRUE", attribute);
  }
  if (entry.get_first_value("pwdAccountLockedTime").starts_with("00000101")) {
    return "pwdAccountLockedTime marks a permanent lock";
  }
  const std::time_t now = std::time(nullptr);
  if (auto reason = check_windows_account(entry, now)) return reason;
  if (auto reason = check_shadow_account(entry, now)) return reason;
  return check_validity_period(entry, now);
}

}  // namespace sessiongate
