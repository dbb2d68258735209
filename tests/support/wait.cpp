#include "tests/support/wait.h"

#include <algorithm>
#include <thread>

namespace sessiongate::test {

bool wait_until(const std::function<bool()>& condition, std::chrono::milliseconds timeout) {
  constexpr std::chrono::milliseconds kMaxBackoff{50};
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  std::chrono::milliseconds backoff{1};
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(backoff);
    backoff = std::min(backoff * 2, kMaxBackoff);
  }
  return true;
}

}  // namespace sessiongate::test
