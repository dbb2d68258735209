#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lib/encoding/session_token.h"
#include "lib/http/cookie.h"
#include "lib/replication/operation.h"
#include "lib/session/cache/lease.h"
#include "lib/session/cache/near_cache.h"
#include "lib/session/session_store.h"

namespace sessiongate {

// Resolves Cookie headers to sessions, from the near cache if possible and otherwise from the
// store. Thread-safe.
class SessionResolver {
 public:
  SessionResolver(const Cluster& cluster, const SessionTokenCodec& codec, Lease& lease);

  // See SessionStore::resolve_from_cache.
  [[nodiscard]] std::optional<SessionLookupResult> resolve_from_cache(
      const SessionLookupRequest& request, Uptime now);

  [[nodiscard]] std::vector<SessionLookupResult> resolve_sessions(
      Operation& operation, std::span<const SessionLookupRequest> requests);

  // Consumes `header` up to the next session cookie and returns its value. Empty if there is none.
  [[nodiscard]] std::string_view consume_cookie_value(std::string_view& header) const;

  [[nodiscard]] bool has_cache() const { return cache_.has_value(); }

 private:
  class LookupAggregator;
  struct PendingLookup;

  void complete_lookup(const PendingLookup& pending, WallTime now, LookupAggregator& aggregator);

  // Returns whether the cache has a usable session for the cookie `value`.
  bool try_cache(std::string_view value, Activity activity, Uptime now,
                 LookupAggregator& aggregator);
  [[nodiscard]] Duration compute_usable_time(const SessionState& state, Activity activity,
                                             WallTime now) const;

  const Options& options_;
  const SessionTokenCodec& codec_;
  Lease& lease_;
  std::string_view cookie_name_;
  std::optional<NearCache> cache_;
};

}  // namespace sessiongate
