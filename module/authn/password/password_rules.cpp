#include "module/authn/password/password_rules.h"

#include <fmt/core.h>
#include <zxcvbn.h>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <utility>
#include <vector>

#include "lib/base/text.h"
#include "lib/base/user_name.h"
#include "module/authn/password/common_passwords.h"

namespace sessiongate {
namespace {

// A million attempts, which take over a year at the throttle's default rate.
constexpr double kMinEntropyBits = 20;

std::optional<std::string> validate_length_and_encoding(std::string_view password) {
  if (password.size() > kMaxPasswordBytes) {
    return fmt::format("the password is longer than {} bytes", kMaxPasswordBytes);
  }
  if (!is_printable_utf8(password)) return "the password must be UTF-8 without control characters";
  const auto is_leading_byte = [](unsigned char byte) { return (byte & 0xC0U) != 0x80; };
  if (std::cmp_less(std::ranges::count_if(normalize_nfc(password), is_leading_byte),
                    kMinPasswordCharacters)) {
    return fmt::format("the password needs at least {} characters", kMinPasswordCharacters);
  }
  return std::nullopt;
}

// Assumes an attacker who tries `user_words` before all other words.
bool is_easily_guessed(const std::string& password, const std::vector<std::string>& user_words) {
  std::vector<const char*> words(user_words.size() + 1);
  std::ranges::transform(user_words, words.begin(), &std::string::c_str);
  return ZxcvbnMatch(password.c_str(), words.data(), nullptr) < kMinEntropyBits;
}

// Returns each of `names` in full, and split at separators.
std::vector<std::string> split_into_words(const std::vector<std::string_view>& names) {
  std::vector<std::string> words;
  for (const std::string_view name : names) {
    const std::string normalized_name = to_lower_case(normalize_nfc(name));
    std::vector<std::string> parts;
    boost::split(parts, normalized_name, boost::is_any_of(" .,-_@+"));
    words.push_back(normalized_name);
    if (parts.size() > 1) words.insert(words.end(), parts.begin(), parts.end());
  }
  std::erase(words, "");
  return words;
}

}  // namespace

std::optional<PasswordError> validate_new_password(std::string_view password, const Identity& owner,
                                                   std::string_view site_title) {
  if (const auto error = validate_length_and_encoding(password))
    return {{"password_unfit", *error}};
  const std::string text = normalize_nfc(password);
  if (get_common_passwords().find('\n' + to_lower_case(text) + '\n') != std::string_view::npos ||
      is_easily_guessed(text, {})) {
    return {{"password_common",
             "the password is a common one, or too easily guessed; try several unrelated words"}};
  }
  if (is_easily_guessed(text, split_into_words({owner.user, owner.name, owner.email, site_title,
                                                "sessiongate"}))) {
    return {{"password_is_a_name",
             "the password is too close to the user's name or address, or to the site's name"}};
  }
  return std::nullopt;
}

}  // namespace sessiongate
