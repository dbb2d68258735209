#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "lib/encoding/session_record.h"
#include "lib/session/cache/lease.h"

namespace sessiongate {

// Sessions by their cookies, up to a fixed number, in which a large one counts several times. It
// only remembers: whether an entry may be used is for the Lease to say. Safe to call from any
// thread.
class NearCache {
 public:
  struct Entry {
    SharedState state;  // Null on a miss.
    CacheVersion version;
  };

  // `capacity` must not be 0.
  NearCache(std::size_t capacity, const Lease& lease);

  // `value` must have kCookieValueSize characters. Allocates nothing.
  [[nodiscard]] Entry find(std::string_view value);

  // If the shard is full, evicts stale entries first, then the least recently used.
  void insert(Entry entry, WallTime now);
  void invalidate(std::string_view value);

  [[nodiscard]] std::size_t size();

 private:
  struct Slot {
    SharedState state;
    std::uint64_t generation = 0;
    std::uint32_t version_slot = 0;
    std::uint32_t hash = 0;

    [[nodiscard]] CacheVersion get_version() const {
      return {.slot = version_slot, .generation = generation};
    }
  };

  // A hash table with linear probing. Slots are never freed singly; evict_and_rehash() rebuilds it.
  struct alignas(64) Shard {
    std::mutex mutex;
    std::vector<Slot> slots = std::vector<Slot>(1);
    std::size_t used_count = 0;
    std::size_t weight = 0;  // The sum of get_weight() over the used slots.

    // Returns the slot of `value`, or the empty slot in which to insert it.
    Slot& find_slot(std::string_view value, std::uint32_t hash);
  };

  Shard& get_shard(std::uint64_t hash) { return shards_[(hash >> 32U) & (shards_.size() - 1)]; }
  void evict_and_rehash(Shard& shard, WallTime now) const;

  const Lease& lease_;
  std::vector<Shard> shards_;
  std::size_t shard_capacity_;
};

}  // namespace sessiongate
