#include "module/authz/lookup_batcher.h"

#include <algorithm>
#include <thread>

#include "module/authz/authz_response.h"

namespace sessiongate {
namespace {

constexpr std::size_t kMaxBatchSize = 512;
constexpr std::chrono::milliseconds kBatchingDelay{5};

}  // namespace

void LookupBatcher::add_lookup(std::shared_ptr<Runtime> runtime, const AuthzRequest& authz,
                               const SessionLookupRequest& request) {
  staged_.push_back({std::move(runtime), authz, request});
}

void LookupBatcher::flush(ThreadPool& pool) {
  if (staged_.empty()) return;
  {
    const std::scoped_lock lock(mutex_);
    std::ranges::move(staged_, std::back_inserter(queue_));
    staged_.clear();
    if (std::exchange(is_reading_, true)) return;
  }
  // The queue has capacity for one job per loop, so this fails only if no thread can start.
  if (pool.submit([self = shared_from_this()] { self->drain_queue(); })) return;
  std::unique_lock lock(mutex_);
  const std::vector<PendingLookup> rejected = std::exchange(queue_, {});
  is_reading_ = false;
  lock.unlock();
  for (const PendingLookup& pending : rejected) {
    deny_unavailable(pending.authz, "cannot start a thread for store reads");
  }
}

void LookupBatcher::drain_queue() {
  for (std::vector<PendingLookup> dequeued;; dequeued.clear()) {
    {
      const std::scoped_lock lock(mutex_);
      dequeued.swap(queue_);
      is_reading_ = !dequeued.empty();
      if (!is_reading_) return;
    }
    cache_hit_count_ = 0;
    for (std::span<const PendingLookup> rest = dequeued; !rest.empty();) {
      // After a reload, some lookups may belong to the old Runtime. A batch uses only one.
      const auto candidates = rest.first(std::min(rest.size(), kMaxBatchSize));
      const auto end = std::ranges::find_if(candidates, [&](const PendingLookup& pending) {
        return pending.runtime != rest[0].runtime;
      });
      read_batch({candidates.begin(), end});
      rest = rest.subspan(end - candidates.begin());
    }
    // When most requests are cache hits, session refreshes arrive one at a time, and their round
    // trips would use a third of the CPU. Under any other load the delay would only add latency.
    if (cache_hit_count_ > dequeued.size()) std::this_thread::sleep_for(kBatchingDelay);
  }
}

void LookupBatcher::read_batch(std::span<const PendingLookup> batch) {
  Runtime& runtime = *batch.front().runtime;
  const ResponseBatch response_batch;
  std::size_t completed_count = 0;
  try {
    std::vector<SessionLookupRequest> requests(batch.size());
    std::ranges::transform(batch, requests.begin(), &PendingLookup::request);
    for (const SessionLookupResult& resolved : runtime.sessions.resolve_session(requests)) {
      complete_authorization(runtime, batch[completed_count].authz, resolved, Credential::kCookie);
      ++completed_count;
    }
  } catch (const std::exception& error) {
    for (const PendingLookup& pending : batch.subspan(completed_count)) {
      deny_unavailable(pending.authz, error.what());
    }
  }
}

}  // namespace sessiongate
