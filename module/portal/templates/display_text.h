#pragma once

#include <chrono>
#include <string>
#include <string_view>

// Formats values for display. The results are plain text, which templates escape.
namespace sessiongate {

// Returns, for example, "Firefox · Linux", or a prefix of `user_agent` if it is not recognized.
[[nodiscard]] std::string describe_browser(std::string_view user_agent);

// "2030-01-31 08:00 UTC" and "2030-01-31". Without JavaScript, the user's time zone is unknown.
[[nodiscard]] std::string format_display_time(std::chrono::system_clock::time_point time);
[[nodiscard]] std::string format_display_date(std::chrono::system_clock::time_point time);

// "ABCD EFGH IJ"
[[nodiscard]] std::string format_in_groups_of_four(std::string_view key);

}  // namespace sessiongate
