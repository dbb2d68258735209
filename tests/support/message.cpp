#include "tests/support/message.h"

#include "lib/base/text.h"
#include "lib/http/cookie.h"

namespace sessiongate::test {

Message Message::parse(std::string_view text) {
  Message message;
  while (!text.empty()) {
    std::string_view line = trim(take_until(text, '\n'));
    if (line.empty()) break;
    const std::string_view name = take_until(line, ':');
    message.headers.emplace_back(name, trim(line));
  }
  message.body = text;
  return message;
}

std::vector<std::string> Message::get_header_values(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [key, value] : headers) {
    if (to_lower_case(key) == to_lower_case(name)) values.push_back(value);
  }
  return values;
}

std::string Message::get_header(std::string_view name) const {
  return join(get_header_values(name), ", ");
}

bool Message::body_contains(std::string_view text) const { return contains(body, text); }

std::string Response::get_session_set_cookie() const {
  CookieOptions plain;
  plain.secure = false;
  for (const std::string& line : get_header_values("Set-Cookie")) {
    if (line.substr(0, line.find('=')).ends_with(get_cookie_name(plain))) return line;
  }
  return {};
}

std::string Response::get_session_cookie() const {
  const std::string line = get_session_set_cookie();
  return line.substr(0, line.find(';'));
}

bool contains(std::string_view text, std::string_view substring) {
  return text.find(substring) != std::string_view::npos;
}

std::string replace_all(std::string text, std::string_view substring,
                        std::string_view replacement) {
  for (auto offset = text.find(substring); offset != std::string::npos;
       offset = text.find(substring, offset + replacement.size())) {
    text.replace(offset, substring.size(), replacement);
  }
  return text;
}

std::vector<std::string> split_lines(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) lines.emplace_back(take_until(text, '\n'));
  return lines;
}

}  // namespace sessiongate::test
