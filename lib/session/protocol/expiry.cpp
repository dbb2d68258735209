#include "lib/session/protocol/expiry.h"

#include <cstdint>

#include "lib/base/bytes.h"

namespace sessiongate {

using std::chrono::seconds;

Duration compute_refresh_margin(const SessionLimits& limits) {
  return std::clamp<Duration>(Duration(limits.idle_timeout) / 20, seconds(1), seconds(60));
}

SessionTimes compute_refreshed_times(SessionTimes times, const SessionLimits& limits,
                                     const SessionId& id, WallTime now) {
  const Duration::rep jitter_seed =
      ByteReader(as_byte_view(id)).get<std::uint32_t>() + now.time_since_epoch().count();
  const Duration jitter = Duration(jitter_seed) % (compute_refresh_margin(limits) / 2);
  times.last_seen = now;
  times.idle_expiry =
      std::min(times.absolute_expiry, compute_max_idle_expiry(limits, now) - jitter);
  return times;
}

WallTime compute_max_idle_expiry(const SessionLimits& limits, WallTime now) {
  return now + limits.idle_timeout + compute_refresh_margin(limits);
}

WallTime compute_max_idle_expiry(const Options& options, WallTime now) {
  return std::max(compute_max_idle_expiry(options.limits, now),
                  compute_max_idle_expiry(options.remembered_limits, now));
}

SessionTimes clamp_to_limits(SessionTimes times, const SessionLimits& limits) {
  times.absolute_expiry = std::min(times.absolute_expiry, times.created + limits.max_lifetime);
  times.idle_expiry = std::min(times.idle_expiry, times.absolute_expiry);
  return times;
}

Duration compute_grace_period(const Cluster& cluster) {
  // Two timeouts: one for the operation that revoked the session, and one for a concurrent read.
  return (2 * cluster.get_options().timeout) + cluster.get_node_timeout() + (2 * kClockSkew);
}

seconds compute_ttl(const Cluster& cluster, WallTime time, WallTime now) {
  constexpr seconds kEarlyExpiry{2};  // memcached counts in whole seconds, and may skip one.
  return std::max(
      seconds(1),
      std::chrono::ceil<seconds>(time + compute_grace_period(cluster) - now) + kEarlyExpiry);
}

}  // namespace sessiongate
