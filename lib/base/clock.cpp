#include "lib/base/clock.h"

#include <ctime>
#include <thread>

namespace sessiongate {
namespace {

class SystemClock final : public Clock {
 public:
  WallTime get_wall_time() override {
    return std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
  }

  Uptime get_uptime() override {
    timespec now{};
    clock_gettime(CLOCK_BOOTTIME, &now);
    return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec / 1000);
  }

  void sleep(Duration duration) override { std::this_thread::sleep_for(duration); }
};

}  // namespace

Clock& Clock::get_system_clock() {
  // Never destroyed, as a store may itself be a static object.
  static Clock* const clock = new SystemClock;
  return *clock;
}

}  // namespace sessiongate
