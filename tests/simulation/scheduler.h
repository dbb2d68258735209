#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <random>

#include "lib/base/clock.h"

namespace sessiongate::simulation {

// Simulated time, randomness and threads. Everything runs on the caller's thread, in an order that
// depends only on the seed.
class Scheduler {
 public:
  struct Fiber;

  // Something that one fiber can wait for.
  struct Signal {
    bool raised = false;
    Fiber* waiter = nullptr;
  };

  explicit Scheduler(std::uint64_t seed) : random_(seed) {}

  [[nodiscard]] Duration get_time() const { return now_; }

  // `event` must not block.
  void schedule_after(Duration delay, std::function<void()> event);
  // `body` may block in sleep() and wait_for_signal().
  void spawn(std::function<void()> body);

  void sleep(Duration duration);
  // Returns whether `signal` was raised within `timeout`.
  bool wait_for_signal(const std::shared_ptr<Signal>& signal, Duration timeout);
  void raise_signal(const std::shared_ptr<Signal>& signal);

  // Runs until no event remains.
  void run();

  // The standard distributions are not used, as they differ between libraries.
  std::uint64_t sample_below(std::uint64_t limit) { return random_() % limit; }
  bool sample_one_in(std::uint64_t count) { return sample_below(count) == 0; }
  Duration sample_duration(Duration min, Duration max) {
    return min + Duration(sample_below((max - min).count() + 1));
  }

 private:
  Duration now_ = std::chrono::hours(1);
  std::mt19937_64 random_;
  std::multimap<Duration, std::function<void()>> events_;
};

}  // namespace sessiongate::simulation
