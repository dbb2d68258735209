#pragma once

#include <string>
#include <string_view>

#include "module/config/gate_config.h"

namespace sessiongate {

// Prevents open redirects. Returns `next` if it is on a trusted site however a browser parses it,
// and the default page otherwise. The result is safe in a Location header.
[[nodiscard]] std::string resolve_redirect_target(const GateConfig& config, const Request& request,
                                                  std::string_view next);

}  // namespace sessiongate
