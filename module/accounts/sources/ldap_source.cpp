#include "module/accounts/sources/ldap_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <set>

#include "lib/base/text.h"
#include "lib/session/identity.h"
#include "module/accounts/sources/ldap_account_state.h"
#include "module/accounts/sources/ldap_groups.h"
#include "module/accounts/sources/ldap_settings.h"
#include "module/base/log.h"

namespace sessiongate {
namespace {

// Each server implementation updates one of these when the password changes.
constexpr std::array kPasswordChangeAttributes = {
    "pwdChangedTime", "pwdLastSet", "krbLastPwdChange", "pwdUpdateTime", "shadowLastChange"};

class LdapSource : public Source {
 public:
  explicit LdapSource(const ConfigTable& section)
      : settings_(LdapSettings::read(section)),
        servers_(settings_.servers.begin(), settings_.servers.end()) {}

  std::optional<SourceUser> find_user(std::string_view name) override {
    return call_with_failover([&](const LdapClient& server) {
      const std::vector<LdapEntry> entries = search_users(server, std::string(name));
      std::vector<UserCandidate> candidates;
      candidates.reserve(entries.size());
      for (const LdapEntry& entry : entries) candidates.push_back(make_candidate(entry));
      std::optional<SourceUser> user = select_user(name, candidates);
      if (!user || user->disabled) return user;

      const LdapEntry& entry = *std::ranges::find(entries, user->entry, &LdapEntry::dn);
      if (const auto reason = find_inactive_reason(entry, settings_.active_directory)) {
        warn_once(
            fmt::format("{:?} is disabled in the directory: {}", user->identity.user, *reason));
        user->disabled = true;
      } else {
        add_groups(server, entry, user->identity);
      }
      return user;
    });
  }

  bool check_password(const SourceUser& user, std::string_view password) override {
    return call_with_failover([&](const LdapClient& server) {
      return server.verify_credentials(user.entry, std::string(password));
    });
  }

  [[nodiscard]] bool is_remote() const override { return true; }

  std::vector<std::string> check_health() override {
    std::vector<std::string> messages;
    for (const LdapClient& server : servers_) {
      try {
        std::ignore = search_users(server, kProbeName);
        probe_group_search(server, settings_);
        if (const auto dn = find_user_without_account_control(server)) {
          messages.push_back(fmt::format(
              "bind_dn cannot read userAccountControl of {:?}, so that user is denied; grant read "
              "access to the attribute, or exclude the entry with user_filter",
              *dn));
        }
      } catch (const SourceDown& outage) {
        messages.emplace_back(outage.what());
      }
    }
    return messages;
  }

 private:
  // Tries `call` on each server, starting with the one that responded last.
  template <typename Call>
  std::invoke_result_t<Call, const LdapClient&> call_with_failover(Call call) {
    std::vector<std::string> errors;
    const std::size_t first = preferred_index_;
    for (std::size_t attempt_count = 0; attempt_count < servers_.size(); ++attempt_count) {
      const std::size_t index = (first + attempt_count) % servers_.size();
      try {
        auto result = call(servers_[index]);
        preferred_index_ = index;
        return result;
      } catch (const SourceDown& outage) {
        errors.emplace_back(outage.what());
      }
    }
    throw SourceDown(join(errors, "; "));
  }

  [[nodiscard]] std::vector<LdapEntry> search_users(const LdapClient& server,
                                                    const std::string& name) const {
    std::vector<std::string> attributes = settings_.extra_attributes;
    attributes.insert(attributes.end(), {settings_.user_attribute, settings_.name_attribute,
                                         settings_.email_attribute, "cn"});
    attributes.append_range(list_account_state_attributes());
    attributes.append_range(list_membership_attributes());
    attributes.append_range(kPasswordChangeAttributes);
    std::string name_filters = format_equality_filter(settings_.user_attribute, name);
    for (const std::string& attribute : settings_.login_attributes) {
      attributes.push_back(attribute);
      name_filters += format_equality_filter(attribute, name);
    }
    LdapResult result =
        server.search({settings_.base,
                       fmt::format("(&{}(|{}))", settings_.user_filter, name_filters), attributes});
    if (result.truncated) {
      throw SourceDown("the search for one user exceeded the LDAP server's size limit");
    }
    return std::move(result.entries);
  }

  // With active_directory, the DN of a user whose userAccountControl is unreadable, if any.
  [[nodiscard]] std::optional<std::string> find_user_without_account_control(
      const LdapClient& server) const {
    if (!settings_.active_directory) return std::nullopt;
    constexpr int kSampleSize = 20;
    // In a filter, an unreadable attribute is absent to Active Directory but undefined to OpenLDAP.
    for (const char* condition : {"(!(userAccountControl=*))", ""}) {
      const LdapResult sample =
          server.search({.base = settings_.base,
                         .filter = fmt::format("(&{}{})", settings_.user_filter, condition),
                         .attributes = {settings_.user_attribute, "userAccountControl"},
                         .max_entries = kSampleSize});
      for (const LdapEntry& entry : sample.entries) {
        if (!entry.get_values(settings_.user_attribute).empty() &&
            entry.get_values("userAccountControl").empty()) {
          return entry.dn;
        }
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] UserCandidate make_candidate(const LdapEntry& entry) const {
    Identity identity{.user = entry.get_first_value(settings_.user_attribute),
                      .name = entry.get_first_value(settings_.name_attribute),
                      .email = entry.get_first_value(settings_.email_attribute)};
    if (identity.name.empty()) identity.name = entry.get_first_value("cn");
    for (const std::string& attribute : settings_.extra_attributes) {
      if (!entry.get_values(attribute).empty())
        identity.attributes[attribute] = entry.get_first_value(attribute);
    }
    UserCandidate candidate{
        {identity, {}, false, entry.dn}, entry.get_values(settings_.user_attribute), {}};
    for (const std::string& attribute : settings_.login_attributes) {
      std::ranges::copy(entry.get_values(attribute), std::back_inserter(candidate.aliases));
    }
    for (const char* attribute : kPasswordChangeAttributes) {
      candidate.user.password_version += entry.get_first_value(attribute) + ' ';
    }
    return candidate;
  }

  void add_groups(const LdapClient& server, const LdapEntry& entry, Identity& identity) {
    LdapGroups groups = read_groups(server, settings_, entry);
    identity.groups = std::move(groups.names);
    for (const std::string& name : groups.ambiguous_names) {
      warn_once(
          fmt::format("several groups have the cn {:?}, so allow rules must name one by its DN; "
                      "or exclude the others with group_base or group_filter",
                      name));
    }
    groups.unlisted_names.append_range(groups.ambiguous_names);
    set_deny_only_groups(identity, groups.unlisted_names);
    if (groups.incomplete_reason.empty()) return;
    mark_groups_incomplete(identity);
    warn_once(fmt::format("the groups of {:?} are incomplete, so every deny of a group applies: {}",
                          identity.user, groups.incomplete_reason));
  }

  // Logs `message` at most once an hour, since each revalidation looks up every active user again.
  void warn_once(const std::string& message) {
    const auto now = std::chrono::steady_clock::now();
    const std::scoped_lock lock(warnings_mutex_);
    if (now >= warnings_expiry_) {
      logged_warnings_.clear();
      warnings_expiry_ = now + std::chrono::hours(1);
    }
    if (logged_warnings_.insert(message).second) log::warning("{}", message);
  }

  LdapSettings settings_;
  std::vector<LdapClient> servers_;
  std::atomic<std::size_t> preferred_index_ = 0;

  std::mutex warnings_mutex_;
  std::set<std::string> logged_warnings_;
  std::chrono::steady_clock::time_point warnings_expiry_;
};

}  // namespace

std::unique_ptr<Source> make_ldap_source(const ConfigTable& section) {
  return std::make_unique<LdapSource>(section);
}

}  // namespace sessiongate
