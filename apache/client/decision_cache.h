#pragma once

#include <array>
#include <bitset>
#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "apache/client/authz_parameters.h"
#include "apache/client/fastcgi.h"

namespace sessiongate::apache {

// Time since boot. Unlike steady_clock it includes suspend time, as the gate's lease does.
[[nodiscard]] std::chrono::nanoseconds get_uptime();

// Caches the allow decisions that the gate marks as reusable. Thread-safe.
class DecisionCache {
 public:
  static constexpr std::size_t kCapacity = 4096;
  // For parameters and response together. A larger entry is not cached.
  static constexpr std::size_t kMaxEntryBytes = std::size_t{16} * 1024;

  // Caches `response` if it has status 200 and SG-Reuse, and its SG-Vary names only parameters in
  // kParameterSpecs. The app, Cookie and Authorization are always part of the cache key.
  void insert_if_cacheable(const AuthzParameters& params, std::chrono::nanoseconds request_time,
                           const std::shared_ptr<const GateResponse>& response);

  // Returns null on a cache miss.
  [[nodiscard]] std::shared_ptr<const GateResponse> find(const AuthzParameters& params,
                                                         std::chrono::nanoseconds now);

 private:
  using ParameterMask = std::bitset<kParameterSpecs.size()>;

  struct Entry {
    std::size_t hash = 0;
    std::chrono::nanoseconds expiry{};
    ParameterMask vary_mask;
    std::string values;  // The values in vary_mask, each ended by a NUL, which none contains.
    std::shared_ptr<const GateResponse> response;

    [[nodiscard]] bool matches_parameters(const AuthzParameters& params) const;
  };

  static constexpr std::size_t kWays = 4;
  struct Bucket {
    std::mutex mutex;
    std::array<Entry, kWays> entries;
  };

  std::vector<Bucket> buckets_{kCapacity / kWays};
};

}  // namespace sessiongate::apache
