#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/crypto/keyring.h"
#include "lib/http/url.h"

// Encrypted and authenticated fields that a browser passes from one page to the next. The server
// stores nothing, and any gate can unseal them.
namespace sessiongate {

// The result is safe in a cookie, a URL or a hidden field.
[[nodiscard]] std::string seal_form(const Keyring& keys, std::string_view purpose,
                                    std::vector<Form::Field> fields, std::chrono::seconds ttl);

// Returns std::nullopt if `sealed` was not sealed for `purpose`, or has expired.
[[nodiscard]] std::optional<Form> unseal_form(const Keyring& keys, std::string_view purpose,
                                              std::string_view sealed);

[[nodiscard]] std::chrono::seconds get_remaining_ttl(const Form& form);

}  // namespace sessiongate
