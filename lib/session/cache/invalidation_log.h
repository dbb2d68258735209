#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <span>

#include "lib/encoding/ids.h"
#include "lib/encoding/invalidation_record.h"
#include "lib/replication/operation.h"
#include "lib/session/cache/lease.h"

namespace sessiongate {

// Appends `user_hashes` to the invalidation log. Returns true if a majority of its replicas have
// them, so that every later lease renewal, in any process, reads them.
[[nodiscard]] bool append_invalidations(Operation& operation,
                                        std::span<const UserHash> user_hashes);

// Reads the invalidation log for one process.
class InvalidationLogReader {
 public:
  explicit InvalidationLogReader(Lease& lease) : lease_(lease) {}

  // Invalidates the users logged since the last read and, if a quorum responded, extends the lease.
  // Thread-safe: does nothing while another call is in progress.
  void renew_lease(Operation& operation);

  // The start time of the latest renewal, successful or not.
  [[nodiscard]] Uptime get_last_attempt_time() const { return last_attempt_time_; }

 private:
  void read_log(Operation& operation);

  Lease& lease_;
  std::atomic<bool> reading_ = false;
  std::atomic<Uptime> last_attempt_time_ = Uptime(-kLeaseDuration);
  std::array<std::optional<InvalidationLog::Position>, kMaxReplicas> positions_;
};

}  // namespace sessiongate
