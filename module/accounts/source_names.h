#pragma once

#include <string_view>

// Values of Identity::source for users who do not come from a [[users]] section.
namespace sessiongate {

// Users whose password is in the accounts database.
inline constexpr std::string_view kAccountsSource = "accounts";

// Followed by the name of the app or provider that authenticated the user.
inline constexpr std::string_view kAppSourcePrefix = "app:";
inline constexpr std::string_view kProviderSourcePrefix = "oidc:";

}  // namespace sessiongate
