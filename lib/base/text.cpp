#include "lib/base/text.h"

#include <fnmatch.h>
#include <sodium.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/join.hpp>
#include <boost/locale/utf.hpp>
#include <locale>

namespace sessiongate {
namespace {

int get_sodium_variant(Base64 variant) {
  return variant == Base64::kUrl ? sodium_base64_VARIANT_URLSAFE_NO_PADDING
                                 : sodium_base64_VARIANT_ORIGINAL;
}

}  // namespace

std::string to_lower_case(std::string_view text) {
  return boost::algorithm::to_lower_copy(std::string(text), std::locale::classic());
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return boost::algorithm::join(parts, std::string(separator));
}

bool is_printable_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const auto* next = text.begin(); next != text.end();) {
    const utf::code_point point = utf::utf_traits<char>::decode(next, text.end());
    if (point == utf::illegal || point == utf::incomplete) return false;
    if (point < 0x20 || (point >= 0x7f && point < 0xa0)) return false;
  }
  return true;
}

bool is_plain_name(std::string_view name) {
  return !name.empty() && name.size() <= 64 && std::ranges::all_of(name, [](char c) {
    return std::isalnum(c, std::locale::classic()) || c == '.' || c == '-' || c == '_';
  });
}

bool matches_glob(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
}

bool matches_any_glob(const std::vector<std::string>& patterns, const std::string& text) {
  return std::ranges::any_of(patterns, [&](const auto& glob) { return matches_glob(glob, text); });
}

std::string to_base64(std::string_view bytes, Base64 variant) {
  std::string text(sodium_base64_encoded_len(bytes.size(), get_sodium_variant(variant)), '\0');
  sodium_bin2base64(text.data(), text.size(), reinterpret_cast<const unsigned char*>(bytes.data()),
                    bytes.size(), get_sodium_variant(variant));
  text.pop_back();
  return text;
}

std::optional<std::string> from_base64(std::string_view text, Base64 variant) {
  // libsodium 1.0.18 decodes non-ASCII bytes as "_" or "/", which would give a single-use ticket
  // several valid encodings.
  if (std::ranges::any_of(text, [](unsigned char c) { return c > '~'; })) return std::nullopt;
  std::string bytes(text.size(), '\0');
  std::size_t size = 0;
  if (sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), text.data(),
                        text.size(), nullptr, &size, nullptr, get_sodium_variant(variant)) != 0) {
    return std::nullopt;
  }
  bytes.resize(size);
  return bytes;
}

std::string generate_random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  randombytes_buf(bytes.data(), count);
  return bytes;
}

bool equals_constant_time(std::string_view left, std::string_view right) {
  return left.size() == right.size() && sodium_memcmp(left.data(), right.data(), left.size()) == 0;
}

}  // namespace sessiongate
