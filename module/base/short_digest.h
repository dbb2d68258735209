#pragma once

#include <string>
#include <string_view>

#include "lib/base/text.h"
#include "lib/crypto/keyring.h"

namespace sessiongate {

inline constexpr std::size_t kShortDigestSize = 12;

// Returns a keyed hash, truncated to fit in a cookie, a URL or a memcached key.
[[nodiscard]] inline std::string compute_short_digest(const Keyring& keys, std::string_view purpose,
                                                      std::string_view text) {
  const auto digest = keys.compute_digest(purpose, text);
  return to_base64(std::string(digest.begin(), digest.end())).substr(0, kShortDigestSize);
}

}  // namespace sessiongate
