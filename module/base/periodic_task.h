#pragma once

#include <chrono>
#include <functional>
#include <stop_token>
#include <string>
#include <thread>

namespace sessiongate {

// Returns the delay before its next run. A long-running task should poll the stop token.
using PeriodicTask = std::function<std::chrono::milliseconds(const std::stop_token&)>;

// Runs `task` repeatedly on a new thread. An exception is logged, and the task runs again after one
// second. Throws std::system_error if the thread cannot start.
[[nodiscard]] std::jthread start_periodic_thread(const std::string& name, PeriodicTask task);

}  // namespace sessiongate
