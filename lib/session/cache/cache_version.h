#pragma once

#include <cstdint>

namespace sessiongate {

// The version of a user's cached data at one time. See SessionStore::get_cache_version.
struct CacheVersion {
  std::uint32_t slot = 0;
  std::uint64_t generation = 0;
};

}  // namespace sessiongate
