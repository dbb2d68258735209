#pragma once

#include <chrono>
#include <functional>

namespace sessiongate::test {

// Long, because only a failing test waits for all of it.
inline constexpr std::chrono::milliseconds kTestTimeout = std::chrono::seconds(60);

// Polls `condition` with exponential backoff. Returns false if it is not true within `timeout`.
[[nodiscard]] bool wait_until(const std::function<bool()>& condition,
                              std::chrono::milliseconds timeout = kTestTimeout);

}  // namespace sessiongate::test
