#include <sodium.h>

#include "lib/base/bytes.h"
#include "lib/base/text.h"
#include "lib/crypto/keyring.h"
#include "sessiongate/options.h"

namespace sessiongate {

std::vector<Keyring::Entry> Keyring::list_entries() const {
  std::vector<Entry> result;
  for (const auto& [number, secret] : rotating_keys_) {
    const auto hash = compute_digest("key fingerprint", as_byte_view(secret));
    result.push_back(
        {number, to_base64(as_byte_view(hash).substr(0, 6)), number == sealing_key_number_});
  }
  return result;
}

Keyring Keyring::add_key() const {
  const std::uint16_t newest = rotating_keys_.empty() ? 0 : rotating_keys_.rbegin()->first;
  if (newest == UINT16_MAX) throw ConfigError("the key file has used its last key number, 65535");
  Keyring next = *this;
  Secret& secret = next.rotating_keys_[newest + 1];
  randombytes_buf(secret.data(), secret.size());
  return next;
}

Keyring Keyring::activate_newest_key() const {
  Keyring next = *this;
  next.sealing_key_number_ = rotating_keys_.rbegin()->first;
  return next;
}

Keyring Keyring::remove_old_keys() const {
  Keyring next = *this;
  next.rotating_keys_.erase(next.rotating_keys_.begin(),
                            next.rotating_keys_.find(sealing_key_number_));
  return next;
}

}  // namespace sessiongate
