#pragma once

#include <string_view>

namespace sessiongate {

// Returns the passwords in lower case, each between two newlines. common_passwords.mk generates
// the definition.
[[nodiscard]] std::string_view get_common_passwords();

}  // namespace sessiongate
