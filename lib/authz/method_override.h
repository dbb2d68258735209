#pragma once

#include <array>
#include <set>
#include <string>
#include <string_view>

// Many frameworks let a request name a method that the app then uses in place of the real one.
namespace sessiongate {

inline constexpr auto kOverrideVariables = std::to_array<std::string_view>(
    {"HTTP_X_HTTP_METHOD_OVERRIDE", "HTTP_X_HTTP_METHOD", "HTTP_X_METHOD_OVERRIDE"});

// A request's value for each of kOverrideVariables.
using OverrideHeaders = std::array<std::string_view, kOverrideVariables.size()>;

// Returns the distinct methods, in upper case, that `headers` and the `_method` fields in the query
// of `target` name.
[[nodiscard]] std::set<std::string> list_method_overrides(std::string_view target,
                                                          const OverrideHeaders& headers);

}  // namespace sessiongate
