#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "module/authz/authz_request.h"
#include "module/base/thread_pool.h"
#include "module/runtime/runtime.h"

namespace sessiongate {

// Batches the store lookups of one event loop. Lookups that arrive while one batch is in flight
// form the next batch, so round trips per request decrease as load increases.
class LookupBatcher : public std::enable_shared_from_this<LookupBatcher> {
 public:
  // Call these three only on the event loop's thread.
  void add_lookup(std::shared_ptr<Runtime> runtime, const AuthzRequest& authz,
                  const SessionLookupRequest& request);
  void count_cache_hit() { cache_hit_count_.fetch_add(1, std::memory_order_relaxed); }
  void flush(ThreadPool& pool);

 private:
  struct PendingLookup {
    std::shared_ptr<Runtime> runtime;
    AuthzRequest authz;
    SessionLookupRequest request;
  };

  void drain_queue();
  static void read_batch(std::span<const PendingLookup> batch);

  std::vector<PendingLookup> staged_;
  std::atomic<std::size_t> cache_hit_count_ = 0;
  std::mutex mutex_;
  std::vector<PendingLookup> queue_;
  bool is_reading_ = false;
};

}  // namespace sessiongate
