#pragma once

#include <algorithm>
#include <chrono>

#include "lib/base/clock.h"
#include "lib/encoding/ids.h"
#include "lib/encoding/session_record.h"
#include "lib/replication/cluster.h"
#include "sessiongate/options.h"

namespace sessiongate {

// How far a process's clock may be from the true time.
constexpr Duration kClockSkew = std::chrono::seconds(5);

[[nodiscard]] inline const SessionLimits& get_session_limits(const Options& options,
                                                             bool remembered) {
  return remembered ? options.remembered_limits : options.limits;
}

// The time that a refresh adds beyond the idle timeout, so that not every request has to write.
[[nodiscard]] Duration compute_refresh_margin(const SessionLimits& limits);

// Returns `times` after a use at `now`. The refresh margin is jittered, so that sessions created
// together are not all refreshed together.
[[nodiscard]] SessionTimes compute_refreshed_times(SessionTimes times, const SessionLimits& limits,
                                                   const SessionId& id, WallTime now);

// The latest idle expiry that a refresh at `now` can write: under `limits`, or under any in
// `options`.
[[nodiscard]] WallTime compute_max_idle_expiry(const SessionLimits& limits, WallTime now);
[[nodiscard]] WallTime compute_max_idle_expiry(const Options& options, WallTime now);

// Applies the current `limits`, which may be stricter than those at login.
[[nodiscard]] SessionTimes clamp_to_limits(SessionTimes times, const SessionLimits& limits);

// The time from which a use must refresh the idle expiry, or finds the session expired.
[[nodiscard]] inline WallTime compute_refresh_time(const SessionTimes& times,
                                                   const SessionLimits& limits) {
  return times.idle_expiry >= times.absolute_expiry ? times.absolute_expiry
                                                    : times.idle_expiry - limits.idle_timeout;
}

// After this period no operation, even with clock skew, is still in progress on a session that
// appears expired or revoked.
[[nodiscard]] Duration compute_grace_period(const Cluster& cluster);

// A memcached TTL that keeps a record until `time` plus the grace period.
[[nodiscard]] std::chrono::seconds compute_ttl(const Cluster& cluster, WallTime time, WallTime now);

}  // namespace sessiongate
