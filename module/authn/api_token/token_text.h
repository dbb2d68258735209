#pragma once

#include <string>
#include <string_view>

#include "lib/crypto/keyring.h"

namespace sessiongate {

inline constexpr std::string_view kTokenPrefix = "sgt_";

// Whether `text` starts with kTokenPrefix, authentic or not. Such text must not reach an app.
[[nodiscard]] bool is_token(std::string_view text);

[[nodiscard]] std::string generate_api_token(const Keyring& keys);

// Whether this installation issued `token`. It may have been revoked since.
[[nodiscard]] bool is_authentic_token(const Keyring& keys, std::string_view token);

// Returns the binary hash that is stored and cached instead of `token`.
[[nodiscard]] std::string hash_token(std::string_view token);

}  // namespace sessiongate
