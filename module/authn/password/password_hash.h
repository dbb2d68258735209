#pragma once

#include <string>
#include <string_view>

namespace sessiongate {

// Hashes the NFC form of `raw_password` with argon2id, since keyboards differ in how they encode
// accents.
[[nodiscard]] std::string hash_password(std::string_view raw_password);

// Returns a hash that matches no password, and takes as long to verify as one from hash_password().
[[nodiscard]] std::string_view get_dummy_hash();

// Returns false if `hash` has an unknown format, so that it is never compared as plain text.
[[nodiscard]] bool verify_password(std::string_view password, std::string_view hash);

// Returns the algorithm and cost of `hash`; hashes of one class take about equally long to verify.
// Empty if the format is unknown.
[[nodiscard]] std::string get_hash_class(std::string_view hash);

// Whether the hash is empty or starts with "!" or "*", as a locked user's does.
[[nodiscard]] bool is_locked(std::string_view hash);

// Describes a `hash` of an unknown format without disclosing it, since it may be a plain password.
[[nodiscard]] std::string describe_format(std::string_view hash);

}  // namespace sessiongate
