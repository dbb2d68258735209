#pragma once

#include <optional>
#include <string>
#include <string_view>

// libsodium sealed boxes whose key pair is derived from a browser's random cookie. No key in the
// key file decrypts a box, so it may appear in a URL, which web servers log. Keys and boxes are
// base64-encoded.
namespace sessiongate {

// The result reveals nothing about `cookie`.
[[nodiscard]] std::string derive_box_public_key(std::string_view cookie);

// Returns std::nullopt if `public_key` is invalid.
[[nodiscard]] std::optional<std::string> seal_box(std::string_view public_key,
                                                  std::string_view plaintext);

// Returns std::nullopt if `box` was sealed for another cookie.
[[nodiscard]] std::optional<std::string> open_box(std::string_view cookie, std::string_view box);

}  // namespace sessiongate
