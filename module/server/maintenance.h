#pragma once

#include <thread>
#include <vector>

#include "module/runtime/runtime.h"

namespace sessiongate {

// Starts the background threads of `runtime`. They stop on destruction, and must be destroyed
// before `runtime`.
[[nodiscard]] std::vector<std::jthread> start_maintenance_threads(Runtime& runtime);

}  // namespace sessiongate
