#include "module/base/periodic_task.h"

#include <condition_variable>
#include <mutex>

#include "module/base/log.h"
#include "module/base/start_thread.h"

namespace sessiongate {

std::jthread start_periodic_thread(const std::string& name, PeriodicTask task) {
  return start_thread(name, [name, task = std::move(task)](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any stopped;
    std::unique_lock lock(mutex);
    while (!stop.stop_requested()) {
      std::chrono::milliseconds delay = std::chrono::seconds(1);
      try {
        delay = task(stop);
      } catch (const std::exception& error) {
        log::error("{} failed: {}", name, error.what());
      }
      stopped.wait_for(lock, stop, delay, [] { return false; });
    }
  });
}

}  // namespace sessiongate
