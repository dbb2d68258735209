#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

// Accessors for a provider's JSON, in which any member may be missing or have an unexpected type.
namespace sessiongate::oidc {

using Json = nlohmann::json;

// Returns an empty object if `text` is not a JSON object.
[[nodiscard]] Json parse_object(std::string_view text);

// Returns the member `name`, or else the nested member at the dotted path `name`. Returns null if
// neither exists.
[[nodiscard]] const Json& get_member(const Json& object, std::string_view name);

// Returns the member `name` if it is a string or an integer, and an empty string otherwise.
[[nodiscard]] std::string get_string(const Json& object, std::string_view name);

// Returns the strings of the array `name`. A single string counts as an array of one.
[[nodiscard]] std::vector<std::string> get_strings(const Json& object, std::string_view name);

}  // namespace sessiongate::oidc
