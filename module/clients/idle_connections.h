#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace sessiongate {

// A pool of idle connections for reuse. Thread-safe.
template <typename Connection>
class IdleConnectionPool {
 public:
  // Returns null if the pool is empty.
  [[nodiscard]] std::unique_ptr<Connection> acquire() {
    // A firewall may drop the state of an idle connection, which then hangs instead of failing.
    constexpr std::chrono::seconds kMaxIdleTime{30};
    const std::scoped_lock lock(mutex_);
    std::erase_if(idle_,
                  [&](const auto& entry) { return Clock::now() - entry.first > kMaxIdleTime; });
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Connection> connection = std::move(idle_.back().second);
    idle_.pop_back();
    return connection;
  }

  void release(std::unique_ptr<Connection> connection) {
    const std::scoped_lock lock(mutex_);
    idle_.emplace_back(Clock::now(), std::move(connection));
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::mutex mutex_;
  std::vector<std::pair<Clock::time_point, std::unique_ptr<Connection>>> idle_;
};

}  // namespace sessiongate
