#include "module/accounts/revalidation/user_revalidator.h"

#include <algorithm>
#include <set>

#include "lib/base/text.h"
#include "lib/session/identity.h"
#include "module/base/log.h"
#include "module/observability/audit.h"

namespace sessiongate {
namespace {

constexpr std::chrono::seconds kConfirmationDelay{10};
// After this many consecutive failures, a source's remaining users are skipped until the next pass.
constexpr int kMaxConsecutiveFailures = 3;

constexpr std::string_view kNameReassigned = "name_changed_hands";
constexpr std::string_view kSourceEmpty = "source_finds_nobody";

// Returns why `session_identity` no longer matches `lookup`. Empty if it matches.
std::string_view find_mismatch_reason(const Identity& session_identity, const UserLookup& lookup) {
  if (const auto* denied = std::get_if<Denied>(&lookup)) return denied->reason;
  const auto& current = std::get<Identity>(lookup);
  if (session_identity.user != current.user || session_identity.source != current.source)
    return kNameReassigned;
  return have_same_groups(session_identity, current) ? "" : "regrouped";
}

}  // namespace

std::chrono::milliseconds UserRevalidator::run_pass(const std::stop_token& stop) {
  consecutive_failures_.clear();
  empty_sources_.clear();
  const bool is_confirmation_pass = !stale_users_.empty();
  try {
    for (const std::string& user : std::exchange(stale_users_, {})) {
      if (!stop.stop_requested()) revoke_stale_access(user);
    }
    if (!is_confirmation_pass) find_stale_users(stop);
  } catch (const SourceDown& outage) {
    log::warning("cannot recheck users: {}", outage.what());
  }
  const std::chrono::seconds period = directory_.get_revalidation_interval();
  return stale_users_.empty() ? period : std::min(period, kConfirmationDelay);
}

void UserRevalidator::find_stale_users(const std::stop_token& stop) {
  std::set<std::string> token_holders;
  for (const TokenRecord& token : tokens_.list_all()) token_holders.insert(token.user);
  const Options& options = sessions_.get_options();
  // Doubled, since a stepped-up session keeps its lifetime even if the setting has been lowered
  // since.
  const StoredTime earliest_login =
      get_current_stored_time() - std::chrono::hours(2) -
      2 * std::max(options.limits.max_lifetime, options.remembered_limits.max_lifetime);

  const auto previous_fingerprints = std::exchange(valid_fingerprints_, {});
  for_each_user(directory_.get_database(), [&](const UserRecord& record) {
    const std::string& user = record.identity.user;
    const bool has_tokens = token_holders.contains(user);
    if (stop.stop_requested() || (!has_tokens && record.last_login < earliest_login)) return;
    const std::optional<std::size_t> current_fingerprint = compute_fingerprint(record);
    const auto previous = previous_fingerprints.find(user);
    if (previous == previous_fingerprints.end() || previous->second != current_fingerprint) {
      const std::optional<StaleAccess> stale_access = find_stale_access(record, has_tokens);
      if (!stale_access) return;
      if (!stale_access->empty()) return stale_users_.push_back(user);
    }
    if (current_fingerprint) valid_fingerprints_.emplace(user, *current_fingerprint);
  });
}

// While the fingerprint is unchanged, a validated user is still valid and the store need not be
// queried. A login with other groups changes last_login. Returns std::nullopt if only a remote
// source can tell.
std::optional<std::size_t> UserRevalidator::compute_fingerprint(const UserRecord& record) {
  if (directory_.has_remote_source(record)) return std::nullopt;
  const UserLookup lookup = directory_.get_last_known_identity(record);
  const auto* current = std::get_if<Identity>(&lookup);
  // A login with the recorded groups writes nothing, so it would not change the fingerprint.
  if (current == nullptr || !have_same_groups(*current, record.identity) ||
      !record.denial_reason.empty())
    return std::nullopt;
  return std::hash<std::string>()(join(
      {current->source, join(current->groups, ","), format_time_column(record.last_login)}, "\n"));
}

std::optional<UserRevalidator::StaleAccess> UserRevalidator::find_stale_access(
    const UserRecord& record, bool may_have_tokens) {
  const Identity& recorded = record.identity;
  int& source_failures = consecutive_failures_[recorded.source];
  if (source_failures >= kMaxConsecutiveFailures && !record.disabled) return std::nullopt;

  // List the sessions before querying the source, so that no session is compared with a lookup that
  // is older than the session.
  auto listed = sessions_.list_user_sessions(recorded.user);
  const auto* live_sessions = std::get_if<std::vector<Session>>(&listed);
  std::vector<Session> sessions =
      live_sessions == nullptr ? std::vector<Session>() : *live_sessions;
  // Sessions that a native handler created have no source to validate against.
  std::erase_if(sessions,
                [&](const Session& it) { return it.source().empty() && !record.disabled; });
  const auto tokens = may_have_tokens ? tokens_.list_by_user(recorded) : std::vector<TokenRecord>();

  StaleAccess stale_access;
  if (!sessions.empty() || !tokens.empty()) {
    const UserLookup lookup =
        record.disabled ? Denied{"disabled"} : directory_.find_user(recorded.user);
    if (const auto* outage = std::get_if<Unavailable>(&lookup)) {
      if (++source_failures == 1) log::warning("cannot recheck users: {}", outage->reason);
      return std::nullopt;
    }
    source_failures = 0;
    stale_access = compare_with_lookup(record, lookup, sessions, tokens);
  }
  if (live_sessions == nullptr && stale_access.empty()) return std::nullopt;
  return stale_access;
}

UserRevalidator::StaleAccess UserRevalidator::compare_with_lookup(
    const UserRecord& record, const UserLookup& lookup, const std::vector<Session>& sessions,
    const std::vector<TokenRecord>& tokens) {
  StaleAccess stale_access;
  for (const Session& session : sessions) {
    const std::string_view reason = find_mismatch_reason(session.identity(), lookup);
    if (reason.empty()) continue;
    stale_access.sessions.push_back(session);
    stale_access.reason = reason;
  }
  if (record.disabled || record.is_account() || record.is_external ||
      !directory_.has_configured_source(record)) {
    return stale_access;  // Their tokens depend only on the record.
  }

  UserRecord updated = record;
  const auto* current = std::get_if<Identity>(&lookup);
  std::string_view denial;
  if (current != nullptr && current->user == record.identity.user) {
    updated.identity = *current;
  } else {
    denial = find_mismatch_reason(record.identity, lookup);
    if (denial == kRemovedAtSource && !confirm_removal(record.identity)) denial = kSourceEmpty;
    if (denial == kRemovedAtSource || denial == kNameReassigned) stale_access.tokens = tokens;
  }
  updated.denial_reason = denial;
  if (updated.identity != record.identity || denial != record.denial_reason)
    stale_access.updated = updated;
  if (!denial.empty()) stale_access.reason = denial;
  return stale_access;
}

bool UserRevalidator::confirm_removal(const Identity& user) {
  if (empty_sources_.contains(user.source)) return false;
  if (!directory_.has_any_user_in_source(user.source)) {
    empty_sources_.insert(user.source);
    return false;
  }
  // The source may have been repaired since it did not find the user.
  const UserLookup lookup = directory_.find_user(user.user);
  const auto* denied = std::get_if<Denied>(&lookup);
  return denied != nullptr && denied->reason == kRemovedAtSource;
}

void UserRevalidator::revoke_stale_access(const std::string& user) {
  const std::optional<UserRecord> record = find_record(directory_.get_database(), user);
  const std::optional<StaleAccess> stale_access =
      record ? find_stale_access(*record, true) : std::nullopt;
  if (!stale_access || stale_access->empty()) return;

  for (const TokenRecord& token : stale_access->tokens) tokens_.revoke(token);
  if (const std::optional<UserRecord>& updated = stale_access->updated) {
    directory_.get_database().run_transaction([&](SqlConnection& connection) {
      const UserTable table(connection);
      std::optional<UserRecord> latest = table.find_exact_user(user);
      if (!latest || latest->identity != record->identity) return;
      latest->identity = updated->identity;
      latest->denial_reason = updated->denial_reason;
      table.put_record(*latest);
    });
  }
  // An unconfirmed revocation is detected again in the next pass.
  RevocationResult revocation;
  for (const Session& session : stale_access->sessions)
    revocation.merge(sessions_.revoke_session(session));
  revocation.merge(sessions_.invalidate_user(user));
  if (!stale_access->reason.empty()) {
    audit::record_event("revocation", {{"user", user},
                                       {"reason", stale_access->reason},
                                       {"sessions", std::to_string(stale_access->sessions.size())},
                                       {"tokens", std::to_string(stale_access->tokens.size())},
                                       {"result", audit::get_result(revocation)}});
  }
}

}  // namespace sessiongate
