#include "lib/session/session_resolver.h"

#include "lib/session/protocol/expiry.h"
#include "lib/session/protocol/user_records.h"

namespace sessiongate {
namespace {

// No browser holds this many, so a header with more is denied without further store reads.
constexpr std::size_t kMaxCookieCount = 16;

}  // namespace

// A cookie that must be looked up in the store.
struct SessionResolver::PendingLookup {
  std::size_t request_index;
  std::string_view cookie_value;
  Activity activity;
  Verifier verifier;
  CacheVersion version;
  const SessionReplicas* replicas;
};

// Combines the results for the authentic cookies of one header.
class SessionResolver::LookupAggregator {
 public:
  // Returns false once the count exceeds kMaxCookieCount.
  bool count_cookie() { return ++cookie_count_ <= kMaxCookieCount; }

  void add(Session session, Duration ttl) {
    ttl_ = std::min(ttl_, ttl);
    // Another site under the same domain can inject a cookie for its own user (cookie tossing).
    if (newest_ && newest_->user() != session.user()) has_multiple_users_ = true;
    if (!newest_ || newest_->created() < session.created()) newest_ = std::move(session);
  }

  void add(Unavailable error) { error_ = std::move(error); }

  SessionLookupResult make_result() && {
    if (has_multiple_users_ || cookie_count_ > kMaxCookieCount) return {.lookup = NoSession{}};
    if (error_) return {.lookup = std::move(*error_)};
    if (!newest_) return {.lookup = NoSession{}};
    return {.lookup = std::move(*newest_),
            .ttl = std::chrono::floor<std::chrono::milliseconds>(std::max(ttl_, Duration::zero()))};
  }

 private:
  std::size_t cookie_count_ = 0;
  bool has_multiple_users_ = false;
  Duration ttl_ = Duration::max();
  std::optional<Session> newest_;
  std::optional<Unavailable> error_;
};

SessionResolver::SessionResolver(const Cluster& cluster, const SessionTokenCodec& codec,
                                 Lease& lease)
    : options_(cluster.get_options()),
      codec_(codec),
      lease_(lease),
      cookie_name_(get_cookie_name(options_.cookie)) {
  if (options_.cache_sessions > 0) cache_.emplace(options_.cache_sessions, lease);
}

std::string_view SessionResolver::consume_cookie_value(std::string_view& header) const {
  while (!header.empty()) {
    const std::optional<Cookie> cookie = consume_cookie(header);
    if (!cookie) break;
    if (cookie->value.size() == kCookieValueSize && cookie->name == cookie_name_)
      return cookie->value;
  }
  return {};
}

std::optional<SessionLookupResult> SessionResolver::resolve_from_cache(
    const SessionLookupRequest& request, Uptime now) {
  LookupAggregator aggregator;
  std::string_view header = request.cookie_header;
  for (std::string_view value; !(value = consume_cookie_value(header)).empty();) {
    if (!try_cache(value, request.activity, now, aggregator) && codec_.is_authentic(value)) {
      return std::nullopt;
    }
  }
  return std::move(aggregator).make_result();
}

std::vector<SessionLookupResult> SessionResolver::resolve_sessions(
    Operation& operation, std::span<const SessionLookupRequest> requests) {
  Clock& clock = operation.get_cluster().get_clock();
  const Uptime requested_at = clock.get_uptime();
  UserRecordsMap users(operation);
  std::vector<LookupAggregator> aggregators(requests.size());
  std::vector<PendingLookup> pending_lookups;
  for (std::size_t index = 0; index < requests.size(); ++index) {
    auto [header, activity] = requests[index];
    for (std::string_view value; !(value = consume_cookie_value(header)).empty();) {
      if (try_cache(value, activity, requested_at, aggregators[index])) continue;
      const std::optional<SessionToken> token = codec_.decode(value);
      if (!token || !aggregators[index].count_cookie()) continue;
      SessionReplicas& replicas = users[token->user_hash].get_or_add_session(token->id);
      if (activity == Activity::kRefresh) replicas.request_refresh(token->verifier);
      pending_lookups.push_back({index, value, activity, token->verifier,
                                 lease_.get_version(token->user_hash), &replicas});
    }
  }
  if (cache_ && !pending_lookups.empty()) lease_.request_renewal();
  users.reconcile_replicas();

  for (const PendingLookup& pending : pending_lookups) {
    complete_lookup(pending, operation.get_start_time(), aggregators[pending.request_index]);
  }

  const auto elapsed = std::chrono::ceil<std::chrono::milliseconds>(clock.get_uptime() -
                                                                    operation.get_start_uptime());
  std::vector<SessionLookupResult> results;
  results.reserve(requests.size());
  for (LookupAggregator& aggregator : aggregators) {
    SessionLookupResult& result = results.emplace_back(std::move(aggregator).make_result());
    result.ttl -= std::min(result.ttl, elapsed);
  }
  return results;
}

void SessionResolver::complete_lookup(const PendingLookup& pending, WallTime now,
                                      LookupAggregator& aggregator) {
  auto lookup = pending.replicas->verify_session(pending.verifier, pending.cookie_value);
  if (auto* found = std::get_if<SharedState>(&lookup)) {
    // A revocation that this read missed cannot report success within one lease duration.
    const Duration usable_time = compute_usable_time(**found, pending.activity, now);
    if (cache_) cache_->insert({*found, pending.version}, now);
    aggregator.add(Session(std::move(*found)),
                   cache_ ? std::min(usable_time, kUsableLeaseDuration) : Duration::zero());
  } else if (auto* error = std::get_if<Unavailable>(&lookup)) {
    aggregator.add(std::move(*error));
  } else if (cache_) {
    cache_->invalidate(pending.cookie_value);
  }
}

bool SessionResolver::try_cache(std::string_view value, Activity activity, Uptime now,
                                LookupAggregator& aggregator) {
  if (!cache_) return false;
  NearCache::Entry entry = cache_->find(value);
  if (!entry.state) return false;
  lease_.request_renewal();
  const Duration lease_remaining = lease_.get_remaining_time(entry.version, now);
  const Duration ttl = std::min(
      lease_remaining, compute_usable_time(*entry.state, activity, lease_.to_wall_time(now)));
  if (ttl <= Duration::zero()) return false;
  aggregator.count_cookie();
  aggregator.add(Session(std::move(entry.state)), ttl);
  return true;
}

Duration SessionResolver::compute_usable_time(const SessionState& state, Activity activity,
                                              WallTime now) const {
  if (activity == Activity::kPassive) return state.times.idle_expiry - now;
  return compute_refresh_time(state.times, get_session_limits(options_, state.remembered)) - now;
}

}  // namespace sessiongate
