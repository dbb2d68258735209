#pragma once

#include <string_view>

namespace sessiongate::test {

// Prints the end of `log` if the current test has failed or is ending with an exception.
void print_log_on_failure(std::string_view title, std::string_view log);

}  // namespace sessiongate::test
