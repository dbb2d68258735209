#include "lib/base/per_process.h"

#include <pthread.h>

namespace sessiongate {

const std::atomic<unsigned>& get_fork_count() {
  static std::atomic<unsigned> count = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++count; });
  return count;
}

}  // namespace sessiongate
