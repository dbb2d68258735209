#pragma once

#include <algorithm>
#include <string_view>

namespace sessiongate::apache {

// Maps letters to lower case, digits to themselves, and all other characters to a hyphen.
[[nodiscard]] constexpr char fold_header_character(char c) {
  if (c >= 'A' && c <= 'Z') return static_cast<char>(c - 'A' + 'a');
  return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ? c : '-';
}

// Whether an app could treat the names as equal, as CGI does with Remote-User and remote_user.
[[nodiscard]] constexpr bool is_same_header(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, fold_header_character, fold_header_character);
}

[[nodiscard]] constexpr bool is_header_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return fold_header_character(c) != '-' ||
           std::string_view("-_.!#$%&'*+^`|~").find(c) != std::string_view::npos;
  });
}

}  // namespace sessiongate::apache
