#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sessiongate {

// Returns `text` without leading and trailing spaces, tabs and line breaks.
[[nodiscard]] constexpr std::string_view trim(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

// Removes the prefix of `text` up to and including the first `separator`, and returns it without
// the separator.
constexpr std::string_view take_until(std::string_view& text, char separator) {
  const std::size_t end = text.find(separator);
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  return taken;
}

// Changes ASCII letters only.
[[nodiscard]] std::string to_lower_case(std::string_view text);

[[nodiscard]] std::string join(const std::vector<std::string>& parts, std::string_view separator);

// Whether `text` is UTF-8 without control characters.
[[nodiscard]] bool is_printable_utf8(std::string_view text);

// Whether `name` is safe without escaping in a memcached key, a header name, a cookie name or a
// URL.
[[nodiscard]] bool is_plain_name(std::string_view name);
inline constexpr std::string_view kPlainNameRule =
    "must be 1 to 64 letters, digits, dots, dashes or underscores";

// Shell-style: * matches any text, ? matches one character. ASCII case is ignored.
[[nodiscard]] bool matches_glob(const std::string& pattern, const std::string& text);
[[nodiscard]] bool matches_any_glob(const std::vector<std::string>& patterns,
                                    const std::string& text);

enum class Base64 : unsigned char { kUrl, kPadded };
[[nodiscard]] std::string to_base64(std::string_view bytes, Base64 variant = Base64::kUrl);
[[nodiscard]] std::optional<std::string> from_base64(std::string_view text,
                                                     Base64 variant = Base64::kUrl);

// Uses the system's CSPRNG.
[[nodiscard]] std::string generate_random_bytes(std::size_t count);

// The run time does not depend on the position at which `left` and `right` differ.
[[nodiscard]] bool equals_constant_time(std::string_view left, std::string_view right);

}  // namespace sessiongate
