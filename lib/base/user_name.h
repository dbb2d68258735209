#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sessiongate {

// The maximum length of a username.
constexpr std::size_t kMaxNameBytes = 255;

// Returns `text` in Unicode Normalization Form C. Invalid UTF-8 is returned unchanged.
[[nodiscard]] std::string normalize_nfc(std::string_view text);

// Returns the canonical form of a user or group name: equal for names that differ only in case,
// Unicode normalization, invisible characters or surrounding whitespace. Neither people nor many
// apps distinguish such names. Empty if `name` is not UTF-8.
[[nodiscard]] std::string fold_name(std::string_view name);

// Whether fold_name(name) is `folded_name`. Does not allocate for an ASCII `name`.
[[nodiscard]] bool has_folded_name(std::string_view name, std::string_view folded_name);

// Returns fold_name(name), or an empty string if `name` is not a valid username.
[[nodiscard]] std::string make_username_key(std::string_view name);

}  // namespace sessiongate
