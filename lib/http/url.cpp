#include "lib/http/url.h"

#include <algorithm>
#include <charconv>

#include "lib/base/text.h"

namespace sessiongate {
namespace {

constexpr std::string_view kHostCharacters = "abcdefghijklmnopqrstuvwxyz0123456789.-_";

template <typename Predicate>
std::string encode_unless(std::string_view text, Predicate is_safe) {
  constexpr std::string_view kHex = "0123456789ABCDEF";
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte > ' ' && byte < 0x7f && is_safe(c)) {
      encoded += c;
    } else {
      encoded += {'%', kHex[byte / 16], kHex[byte % 16]};
    }
  }
  return encoded;
}

std::string decode_form_value(std::string_view encoded) {
  std::string text(encoded);
  std::ranges::replace(text, '+', ' ');
  return percent_decode(text);
}

bool contains_only(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

bool is_authority(std::string_view authority) {
  const std::string host = strip_port(authority);
  const std::string_view port = authority.substr(host.size());
  if (!port.empty() && !contains_only(port.substr(1), "0123456789")) return false;
  if (!host.starts_with('[') || !host.ends_with(']')) return is_host_name(host);
  return contains_only(host.substr(1, host.size() - 2), "0123456789abcdef:.");
}

std::string strip_default_port(std::string authority, std::string_view scheme) {
  const std::string_view port = scheme == "https" ? ":443" : ":80";
  if (authority.ends_with(port)) authority.erase(authority.size() - port.size());
  return authority;
}

}  // namespace

std::string percent_encode(std::string_view text) {
  return encode_unless(text, [](char c) {
    return c == '/' || (c >= 'A' && c <= 'Z') || kHostCharacters.find(c) != std::string_view::npos;
  });
}

std::string encode_unsafe_bytes(std::string_view url) {
  return encode_unless(url, [](char) { return true; });
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t index = 0; index < text.size(); ++index) {
    unsigned char byte = 0;
    const char* digits = text.data() + index + 1;
    if (text[index] == '%' && index + 2 < text.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      decoded += static_cast<char>(byte);
      index += 2;
    } else {
      decoded += text[index];
    }
  }
  return decoded;
}

std::string_view truncate_target(std::string_view target, std::size_t max_bytes) {
  for (const std::string_view part : {target, target.substr(0, target.find('?'))}) {
    if (percent_encode(part).size() <= max_bytes) return part;
  }
  return {};
}

Form::Form(std::string_view encoded) {
  while (!encoded.empty()) {
    std::string_view field = take_until(encoded, '&');
    if (field.empty()) continue;
    const std::string_view name = take_until(field, '=');
    fields_.emplace_back(decode_form_value(name), decode_form_value(field));
  }
}

std::string_view Form::operator[](std::string_view name) const {
  const auto found = std::ranges::find(fields_, name, &Field::first);
  return found == fields_.end() ? std::string_view() : found->second;
}

bool is_host_name(std::string_view name) {
  return contains_only(name, kHostCharacters) && !name.starts_with('.') &&
         name.find("..") == std::string_view::npos;
}

std::string strip_port(std::string_view authority) {
  const std::size_t after_ipv6 = authority.starts_with('[') ? authority.find(']') : 0;
  return to_lower_case(authority.substr(0, authority.find(':', after_ipv6)));
}

std::optional<Url> Url::parse(std::string_view text) {
  const std::string scheme = to_lower_case(take_until(text, ':'));
  if ((scheme != "http" && scheme != "https") || !text.starts_with("//")) return std::nullopt;
  text.remove_prefix(2);
  const std::string authority = to_lower_case(text.substr(0, text.find_first_of("/?#")));
  if (!is_authority(authority)) return std::nullopt;
  text.remove_prefix(authority.size());
  return Url{.scheme = scheme,
             .authority = strip_default_port(authority, scheme),
             .target = (text.starts_with('/') ? "" : "/") + std::string(text)};
}

bool Url::matches_host(std::string_view host_header) const {
  return strip_default_port(to_lower_case(host_header), scheme) == authority;
}

}  // namespace sessiongate
