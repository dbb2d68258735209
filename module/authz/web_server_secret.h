#pragma once

#include <string>

#include "lib/base/bytes.h"
#include "lib/base/text.h"
#include "lib/crypto/keyring.h"

namespace sessiongate {

// The value of SG_SECRET that authenticates a web server. Only root can read it in the web server's
// config, so other processes of the web server's user, which can open the gate's socket, lack it.
// It is the same on every gate, and a key rotation does not change it.
[[nodiscard]] inline std::string derive_web_server_secret(const Keyring& keys) {
  return to_base64(as_byte_view(keys.compute_digest("web server", "")));
}

}  // namespace sessiongate
