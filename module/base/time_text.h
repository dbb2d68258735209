#pragma once

#include <chrono>
#include <string>

namespace sessiongate {

// Such as "2030-01-31T08:00:00Z".
[[nodiscard]] std::string format_iso_time(std::chrono::system_clock::time_point time);

}  // namespace sessiongate
