#include "module/base/redact.h"

#include <algorithm>

namespace sessiongate {
namespace {

// A shorter run after "sgt_" may be a user name, and is too short to authenticate.
constexpr std::size_t kMinPrefixedSize = 20;
// The size of a token without its prefix. A cookie's value is longer.
constexpr std::size_t kMinUnprefixedSize = 48;

// base64url, in which a client may have percent-encoded some characters.
bool is_secret_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
         c == '_' || c == '%';
}

// `run` consists of characters that satisfy is_secret_character().
bool starts_with_secret(std::string_view run) {
  if (run.starts_with("sgt_")) return run.size() >= kMinPrefixedSize;
  // Tokens and cookies start with the version byte 1, which base64 encodes as "AQ" to "Af".
  return run.size() >= kMinUnprefixedSize && run[0] == 'A' &&
         ((run[1] >= 'Q' && run[1] <= 'Z') || (run[1] >= 'a' && run[1] <= 'f'));
}

}  // namespace

std::string redact_secrets(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const std::string_view run(text.begin(), std::ranges::find_if_not(text, is_secret_character));
    std::size_t index = 0;
    while (index < run.size() && !starts_with_secret(run.substr(index))) ++index;
    result += run.substr(0, index);
    if (index < run.size()) result += kRedacted;
    if (run.empty()) result += text.front();
    text.remove_prefix(std::max<std::size_t>(run.size(), 1));
  }
  return result;
}

}  // namespace sessiongate
