#pragma once

#include <chrono>

namespace sessiongate {

using Duration = std::chrono::microseconds;
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;

// Time since boot. Monotonic, and includes the time that the machine was suspended.
using Uptime = Duration;

// The store's only time source, so that tests can inject a fake.
class Clock {
 public:
  static Clock& get_system_clock();

  virtual ~Clock() = default;

  [[nodiscard]] virtual WallTime get_wall_time() = 0;
  [[nodiscard]] virtual Uptime get_uptime() = 0;
  virtual void sleep(Duration duration) = 0;
};

}  // namespace sessiongate
