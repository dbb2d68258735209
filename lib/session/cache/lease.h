#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>

#include "lib/base/bytes.h"
#include "lib/base/clock.h"
#include "lib/encoding/ids.h"
#include "lib/session/cache/cache_version.h"

namespace sessiongate {

// How long a process may use its cache after reading the invalidation log, and therefore how long a
// revocation waits.
constexpr std::chrono::milliseconds kLeaseDuration{250};

// The part of the lease that its holder uses. The rest is a margin for clock drift.
constexpr Duration kUsableLeaseDuration = kLeaseDuration * 49 / 50;

// Tracks whether this process's cached data about a user is still valid. Thread-safe; queries are
// lock-free.
class Lease {
 public:
  // Call it before reading from the store. The version is stale once the user is invalidated, even
  // if that happens before the reply arrives.
  [[nodiscard]] CacheVersion get_version(const UserHash& user_hash) const {
    return {.slot = get_slot_index(user_hash), .generation = generation_};
  }

  [[nodiscard]] bool is_current(const CacheVersion& version) const {
    return version.generation >= all_invalidated_generation_ && version.slot < kSlotCount &&
           version.generation >= invalidated_generations_[version.slot];
  }

  // Returns zero if the lease has expired or `version` is stale.
  [[nodiscard]] Duration get_remaining_time(const CacheVersion& version, Uptime now) const {
    // The order matters: a renewal invalidates first and extends afterwards.
    const Duration remaining = expires_at_.load() - now;
    return remaining > Duration::zero() && is_current(version) ? remaining : Duration::zero();
  }

  // Saves a cache hit from reading a second clock. Accurate while the lease is valid.
  [[nodiscard]] WallTime to_wall_time(Uptime now) const { return boot_time_.load() + now; }

  void invalidate(const UserHash& user_hash) {
    const std::scoped_lock lock(invalidation_mutex_);
    (user_hash == kAllUsers ? all_invalidated_generation_
                            : invalidated_generations_[get_slot_index(user_hash)]) = ++generation_;
  }

  // `requested_at` and `wall` are the time just before the invalidation log was requested.
  void extend(Uptime requested_at, WallTime wall) {
    boot_time_ = wall - requested_at;
    expires_at_ = requested_at + kUsableLeaseDuration;
  }

  // Signals to the renewing thread that the lease is in use.
  void request_renewal() {
    if (!renewal_requested_) renewal_requested_ = true;  // Avoids dirtying the cache line.
  }
  [[nodiscard]] bool consume_renewal_request() { return renewal_requested_.exchange(false); }

 private:
  // Users share slots, so a revocation also causes a cache miss for a few other users.
  static constexpr std::uint32_t kSlotCount = 16384;

  static std::uint32_t get_slot_index(const UserHash& user_hash) {
    return ByteReader(as_byte_view(user_hash)).get<std::uint32_t>() % kSlotCount;
  }

  std::atomic<Uptime> expires_at_ = Uptime::zero();
  std::atomic<WallTime> boot_time_ = WallTime();
  std::atomic<bool> renewal_requested_ = false;
  std::atomic<std::uint64_t> generation_ = 1;
  std::atomic<std::uint64_t> all_invalidated_generation_ = 1;
  std::mutex invalidation_mutex_;
  std::array<std::atomic<std::uint64_t>, kSlotCount> invalidated_generations_ = {};
};

}  // namespace sessiongate
