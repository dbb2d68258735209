#pragma once

#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

namespace sessiongate {

// Runs `function` on a new thread. Throws a std::system_error that names `purpose` if the system
// cannot create one.
template <typename Function>
[[nodiscard]] std::jthread start_thread(std::string_view purpose, Function function) {
  try {
    return std::jthread(std::move(function));
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "cannot start a thread for " + std::string(purpose) +
                                              " (check TasksMax, RLIMIT_NPROC and free memory)");
  }
}

}  // namespace sessiongate
