#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "sessiongate/session.h"

namespace sessiongate {

constexpr std::size_t kMinPasswordCharacters = 8;
constexpr std::size_t kMaxPasswordBytes = 1024;

struct PasswordError {
  std::string_view reason;  // A key of wording.toml.
  std::string message;      // For the command line.
};

// Returns why `owner` may not choose `password`, or std::nullopt. No character class is required.
[[nodiscard]] std::optional<PasswordError> validate_new_password(std::string_view password,
                                                                 const Identity& owner,
                                                                 std::string_view site_title = {});

}  // namespace sessiongate
