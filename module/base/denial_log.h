#pragma once

#include <optional>
#include <string_view>

#include "sessiongate/http.h"

namespace sessiongate {

// Logs one line for a rejected request, unless too many with the same code and `app` were logged.
// `reason` is a fixed code, optionally followed by quoted name=value details.
void log_rejected_request(const Request& request, int status, std::string_view reason,
                          std::optional<std::string_view> app = std::nullopt);

}  // namespace sessiongate
