#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sessiongate::test {

// Names and values, in order, repeats allowed.
using Fields = std::vector<std::pair<std::string, std::string>>;

// Whole header lines, as in "Accept: text/html".
using Lines = std::vector<std::string>;

struct Message {
  // Splits header lines from the body at the first empty line.
  static Message parse(std::string_view text);

  // Returns every value of the header `name`, which is case-insensitive.
  [[nodiscard]] std::vector<std::string> get_header_values(std::string_view name) const;
  // Returns those values joined with ", ", so that a duplicate header fails a comparison.
  [[nodiscard]] std::string get_header(std::string_view name) const;
  [[nodiscard]] bool body_contains(std::string_view text) const;

  Fields headers{};
  std::string body{};
};

struct Response : Message {
  // Returns the request that the echo app or CGI received: its headers or environment, and the
  // body.
  [[nodiscard]] Message parse_echo() const { return parse(body); }

  // Returns the Set-Cookie value for the session cookie, or an empty string.
  [[nodiscard]] std::string get_session_set_cookie() const;
  // The "name=value" of that line.
  [[nodiscard]] std::string get_session_cookie() const;

  int status = 0;
  std::string url{};  // The request's URL.
};

[[nodiscard]] bool contains(std::string_view text, std::string_view substring);
[[nodiscard]] std::string replace_all(std::string text, std::string_view substring,
                                      std::string_view replacement);
[[nodiscard]] std::vector<std::string> split_lines(std::string_view text);

}  // namespace sessiongate::test
