#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace sessiongate {

// Makes every denied login take the same time, to prevent user enumeration by timing. Thread-safe.
class TimingEqualizer {
 public:
  TimingEqualizer();

  // Records that the class of `hash` is in use.
  void register_hash(std::string_view hash);

  // Verifies `password` against one hash of every known class except that of `checked_hash`, which
  // the caller has verified. Unlike a sleep, equal work stays equal under CPU load.
  void equalize_hashing(std::string_view password, std::string_view checked_hash);

  // Sleeps for the time that recent denied logins waited for remote sources, minus `wait_duration`.
  void equalize_latency(std::chrono::steady_clock::duration wait_duration);

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> hash_by_class_;
  std::chrono::steady_clock::duration max_recent_wait_{0};
};

}  // namespace sessiongate
