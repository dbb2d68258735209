#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/crypto/keyring.h"

// The device cookie holds one entry for each of the last users who logged in with a browser. An
// entry is a random id, a MAC of the id and the owner, and a MAC of these and the
// PasswordFingerprint. Without the key file, it reveals neither the owner nor anything about the
// password.
namespace sessiongate {

// Returns `cookie` with a new entry for `owner`, which replaces any earlier one.
[[nodiscard]] std::string add_device_entry(const Keyring& keys, std::string_view cookie,
                                           std::string_view owner,
                                           std::string_view password_fingerprint);

// Returns the entry in `cookie` that was issued for `owner`. Does not look up the user.
[[nodiscard]] std::optional<std::string_view> find_device_entry(const Keyring& keys,
                                                                std::string_view cookie,
                                                                std::string_view owner);

// Returns the id of `entry`, which copies of one cookie share.
[[nodiscard]] std::string_view get_device_id(std::string_view entry);

// Returns whether `entry` was issued for `owner` and `password_fingerprint`.
[[nodiscard]] bool matches_password(const Keyring& keys, std::string_view entry,
                                    std::string_view owner, std::string_view password_fingerprint);

}  // namespace sessiongate
