#include "lib/session/cache/near_cache.h"

#include <sodium.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace sessiongate {
namespace {

constexpr std::size_t kMaxShardCount = 256;
constexpr std::size_t kMinShardCapacity = 256;

// These characters of a cookie hold only its format and part of its public id.
constexpr std::size_t kPublicSize = kCookieValueSize - crypto_verify_64_BYTES;

// Only authentic cookies are inserted, and their ids are random, so a client cannot choose
// collisions.
std::uint64_t hash_cookie_value(std::string_view value) {
  std::uint64_t hash = 0;
  std::memcpy(&hash, value.data() + 2, sizeof hash);
  hash *= 0x9e3779b97f4a7c15U;
  return (hash ^ (hash >> 29U)) * 0xbf58476d1ce4e5b9U;
}

// How much of the capacity a session takes. Its groups can make it hundreds of kilobytes.
std::size_t get_weight(const SessionState& state) {
  constexpr std::size_t kBytesPerUnit = 4096;
  return 1 + (state.profile.get_bytes().size() / kBytesPerUnit);
}

std::string_view get_cookie_value(const SessionState& state) {
  return {state.cookie_value.data(), state.cookie_value.size()};
}

bool cookie_values_match(std::string_view left, std::string_view right) {
  return std::memcmp(left.data(), right.data(), kPublicSize) == 0 &&
         crypto_verify_64(as_unsigned_bytes(left) + kPublicSize,
                          as_unsigned_bytes(right) + kPublicSize) == 0;
}

}  // namespace

NearCache::NearCache(std::size_t capacity, const Lease& lease)
    : lease_(lease),
      shards_(
          std::bit_floor(std::clamp<std::size_t>(capacity / kMinShardCapacity, 1, kMaxShardCount))),
      shard_capacity_(capacity / shards_.size()) {}

NearCache::Slot& NearCache::Shard::find_slot(std::string_view value, std::uint32_t hash) {
  for (std::size_t index = (std::uint64_t{hash} * slots.size()) >> 32U;; ++index) {
    if (index == slots.size()) index = 0;
    Slot& slot = slots[index];
    if (!slot.state ||
        (slot.hash == hash && cookie_values_match(get_cookie_value(*slot.state), value)))
      return slot;
  }
}

NearCache::Entry NearCache::find(std::string_view value) {
  const std::uint64_t hash = hash_cookie_value(value);
  Shard& shard = get_shard(hash);
  const std::scoped_lock lock(shard.mutex);
  const Slot& slot = shard.find_slot(value, static_cast<std::uint32_t>(hash));
  return {.state = slot.state, .version = slot.get_version()};
}

void NearCache::insert(Entry entry, WallTime now) {
  const std::string_view value = get_cookie_value(*entry.state);
  const std::uint64_t hash = hash_cookie_value(value);
  const auto short_hash = static_cast<std::uint32_t>(hash);
  Shard& shard = get_shard(hash);
  const std::scoped_lock lock(shard.mutex);
  if (!shard.find_slot(value, short_hash).state) {
    const std::size_t weight = get_weight(*entry.state);
    if (shard.weight + weight > shard_capacity_ || shard.used_count >= shard.slots.size() * 3 / 4) {
      evict_and_rehash(shard, now);
    }
    ++shard.used_count;
    shard.weight += weight;
  }
  Slot& slot = shard.find_slot(value, short_hash);
  slot = {.state = std::move(entry.state),
          .generation = entry.version.generation,
          .version_slot = entry.version.slot,
          .hash = short_hash};
}

void NearCache::invalidate(std::string_view value) {
  const std::uint64_t hash = hash_cookie_value(value);
  Shard& shard = get_shard(hash);
  const std::scoped_lock lock(shard.mutex);
  shard.find_slot(value, static_cast<std::uint32_t>(hash)).generation = 0;
}

std::size_t NearCache::size() {
  std::size_t total = 0;
  for (Shard& shard : shards_) {
    const std::scoped_lock lock(shard.mutex);
    total += shard.used_count;
  }
  return total;
}

void NearCache::evict_and_rehash(Shard& shard, WallTime now) const {
  std::vector<Slot> table;
  table.reserve(shard.used_count);
  shard.weight = 0;
  for (const Slot& slot : shard.slots) {
    if (slot.state && lease_.is_current(slot.get_version()) &&
        now < slot.state->times.idle_expiry) {
      table.push_back(slot);
      shard.weight += get_weight(*slot.state);
    }
  }
  // Frees an eighth of the capacity at a time, to amortize the rebuild. A hit writes nothing, but a
  // session in use is refreshed, which updates its last_seen.
  const std::size_t max_size = shard_capacity_ - 1 - (shard_capacity_ / 8);
  if (shard.weight > max_size) {
    const auto get_last_seen = [](const Slot& slot) { return slot.state->times.last_seen; };
    std::ranges::make_heap(table, std::greater(), get_last_seen);
    for (; shard.weight > max_size; table.pop_back()) {
      std::ranges::pop_heap(table, std::greater(), get_last_seen);
      shard.weight -= get_weight(*table.back().state);
    }
  }

  shard.used_count = table.size();
  shard.slots = std::vector<Slot>((table.size() * 5 / 3) + 4);
  for (Slot& slot : table) {
    Slot& destination = shard.find_slot(get_cookie_value(*slot.state), slot.hash);
    destination = std::move(slot);
  }
}

}  // namespace sessiongate
