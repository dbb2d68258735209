#include "apache/client/decision_cache.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <ctime>
#include <functional>
#include <utility>

#include "lib/base/text.h"

namespace sessiongate::apache {
namespace {

constexpr std::array kAlwaysCompared = {kApp, kCookie, kAuthorization};

std::size_t compute_hash(const AuthzParameters& params) {
  std::size_t hash = 0;
  for (const ParameterIndex index : kAlwaysCompared) {
    hash = (hash * 31) + std::hash<std::string_view>()(params[index]);
  }
  return hash;
}

std::chrono::milliseconds parse_reuse_ttl(const GateResponse& response) {
  const std::string_view text = response.get_header("SG-Reuse");
  std::uint16_t count = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  return std::chrono::milliseconds(end == text.data() + text.size() ? count : 0);
}

std::size_t get_response_size(const GateResponse& response) {
  std::size_t size = response.body.size();
  for (const auto& [name, value] : response.headers) size += name.size() + value.size();
  return size;
}

}  // namespace

std::chrono::nanoseconds get_uptime() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

bool DecisionCache::Entry::matches_parameters(const AuthzParameters& params) const {
  std::string_view rest = values;
  for (std::size_t i = 0; i < params.size(); ++i) {
    if (vary_mask[i] && take_until(rest, '\0') != params[i]) return false;
  }
  return true;
}

void DecisionCache::insert_if_cacheable(const AuthzParameters& params,
                                        std::chrono::nanoseconds request_time,
                                        const std::shared_ptr<const GateResponse>& response) {
  const std::chrono::milliseconds ttl = parse_reuse_ttl(*response);
  if (response->status != 200 || ttl.count() == 0) return;

  Entry entry{.hash = compute_hash(params),
              .expiry = request_time + ttl,
              .vary_mask = {},
              .values = {},
              .response = response};
  for (const ParameterIndex parameter : kAlwaysCompared) entry.vary_mask.set(parameter);
  for (std::string_view names = response->get_header("SG-Vary"); !names.empty();) {
    const auto* parameter =
        std::ranges::find(kParameterSpecs, trim(take_until(names, ',')), &ParameterSpec::name);
    if (parameter == kParameterSpecs.end()) return;
    entry.vary_mask.set(static_cast<std::size_t>(parameter - kParameterSpecs.begin()));
  }
  for (std::size_t i = 0; i < params.size(); ++i) {
    if (entry.vary_mask[i]) entry.values.append(params[i]).push_back('\0');
  }
  if (entry.values.size() + get_response_size(*response) > kMaxEntryBytes) return;

  Bucket& bucket = buckets_[entry.hash % buckets_.size()];
  const std::scoped_lock lock(bucket.mutex);
  // Concurrent identical requests share one slot.
  auto* slot = std::ranges::find_if(bucket.entries, [&](const Entry& other) {
    return other.hash == entry.hash && other.vary_mask == entry.vary_mask &&
           other.values == entry.values;
  });
  if (slot == bucket.entries.end()) {
    slot = std::ranges::min_element(bucket.entries, {}, &Entry::expiry);
  }
  std::swap(*slot, entry);  // The old entry is freed after the mutex is released.
}

std::shared_ptr<const GateResponse> DecisionCache::find(const AuthzParameters& params,
                                                        std::chrono::nanoseconds now) {
  const std::size_t hash = compute_hash(params);
  Bucket& bucket = buckets_[hash % buckets_.size()];
  const std::scoped_lock lock(bucket.mutex);
  for (const Entry& entry : bucket.entries) {
    // The hash is compared first, so timing does not reveal how much of a cookie matched.
    if (entry.hash == hash && now < entry.expiry && entry.matches_parameters(params)) {
      return entry.response;
    }
  }
  return nullptr;
}

}  // namespace sessiongate::apache
