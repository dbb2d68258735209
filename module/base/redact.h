#pragma once

#include <string>
#include <string_view>

namespace sessiongate {

inline constexpr std::string_view kRedacted = "(hidden)";

// Returns `text` with kRedacted in place of each substring that has the form of a token or of a
// session cookie's value. Call it before truncating `text`: a fragment may not be recognized.
[[nodiscard]] std::string redact_secrets(std::string_view text);

}  // namespace sessiongate
