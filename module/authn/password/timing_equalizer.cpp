#include "module/authn/password/timing_equalizer.h"

#include <algorithm>
#include <thread>

#include "module/authn/password/password_hash.h"

namespace sessiongate {
namespace {

constexpr std::size_t kMaxHashClasses = 24;
constexpr std::chrono::steady_clock::duration kMinDelay = std::chrono::milliseconds(100);
constexpr std::chrono::steady_clock::duration kMaxDelay = std::chrono::seconds(1);

}  // namespace

TimingEqualizer::TimingEqualizer() { register_hash(get_dummy_hash()); }

void TimingEqualizer::register_hash(std::string_view hash) {
  const std::string cost_class = get_hash_class(hash);
  const std::scoped_lock lock(mutex_);
  if (!cost_class.empty() && hash_by_class_.size() < kMaxHashClasses) {
    hash_by_class_.try_emplace(cost_class, hash);
  }
}

void TimingEqualizer::equalize_hashing(std::string_view password, std::string_view checked_hash) {
  std::unique_lock lock(mutex_);
  auto remaining = hash_by_class_;
  lock.unlock();
  remaining.erase(get_hash_class(checked_hash));
  for (const auto& [cost_class, hash] : remaining) std::ignore = verify_password(password, hash);
}

void TimingEqualizer::equalize_latency(std::chrono::steady_clock::duration wait_duration) {
  std::unique_lock lock(mutex_);
  // Exponential decay: the effect of one slow response fades over a few hundred denied logins.
  const auto decayed_delay = max_recent_wait_ - (max_recent_wait_ / 128);
  max_recent_wait_ = std::clamp(std::max(wait_duration, decayed_delay), kMinDelay, kMaxDelay);
  const auto sleep_duration = max_recent_wait_ - wait_duration;
  lock.unlock();
  std::this_thread::sleep_for(sleep_duration);
}

}  // namespace sessiongate
