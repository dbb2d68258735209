#include "module/base/time_text.h"

#include <fmt/chrono.h>

namespace sessiongate {

std::string format_iso_time(std::chrono::system_clock::time_point time) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(time));
}

}  // namespace sessiongate
