#include <algorithm>

#include "lib/base/text.h"
#include "lib/http/cookie.h"
#include "tests/fuzz/target.h"

namespace sessiongate::fuzz {
namespace {

bool has_gate_cookie_name(std::string_view pair) {
  return std::ranges::any_of(
      std::array{"sessiongate=", "sessiongate-", "__Host-sessiongate=", "__Host-sessiongate-",
                 "__Secure-sessiongate=", "__Secure-sessiongate-"},
      [&](const char* prefix) { return pair.starts_with(prefix); });
}

void check_forwarded_header(std::string_view header) {
  const std::string others = remove_own_cookies(header);
  require(remove_own_cookies(others) == others, "cutting ours out uncovers no further ones");

  // Some frameworks split at commas too.
  std::string pieces = others;
  std::ranges::replace(pieces, ',', ';');
  for (std::string_view rest = pieces; !rest.empty();) {
    require(!has_gate_cookie_name(trim(take_until(rest, ';'))), "no cookie of ours reaches an app");
  }

  std::size_t found = 0;
  while (!header.empty()) {
    const std::string_view pair = trim(take_until(header, ';'));
    if (pair.starts_with(',') || pair.find("sessiongate") != std::string_view::npos) continue;
    found = others.find(pair, found);
    require(found != std::string::npos, "an app's own cookies reach it unchanged and in order");
    found += pair.size();
  }
}

void check_parsed_cookies(const std::string_view header) {
  std::string_view rest = header;
  while (const std::optional<Cookie> cookie = consume_cookie(rest)) {
    require(cookie->name.find_first_of(";=") == std::string_view::npos &&
                cookie->value.find(';') == std::string_view::npos,
            "a cookie does not run into the next");
    if (!cookie->name.starts_with("__Host-")) continue;
    const std::string_view before = trim(header.substr(0, cookie->name.data() - header.data()));
    require(before.empty() || before.ends_with(';'), "no value can plant a __Host- cookie");
  }
}

void check_session_cookie_found_after(std::string_view others) {
  const std::string line = format_set_cookie({}, "example.test", {.value = "genuine"});
  const std::string header = std::string(others) + "; " + line.substr(0, line.find(';'));
  Cookie last;
  std::string_view rest = header;
  while (const std::optional<Cookie> cookie = consume_cookie(rest)) last = *cookie;
  require(last.name == get_cookie_name({}) && last.value == "genuine",
          "no other cookie hides ours");
}

void check_input(std::string_view input) {
  // A header cannot contain a line break, but the parser must tolerate one.
  check_parsed_cookies(input);
  std::string header = remove_own_cookies(input);
  require(header.size() <= 2 * input.size(), "the header for the app stays in proportion");

  header = input;
  std::ranges::replace_if(header, [](char c) { return c == '\r' || c == '\n'; }, ' ');
  check_forwarded_header(header);
  check_session_cookie_found_after(header);
}

std::vector<std::string> make_seeds() {
  return {"a=1; __Host-sessiongate=x; b=2", "a=1, sessiongate=x, b=2;__Secure-sessiongate-device=y",
          "planted=1,__Host-sessiongate=x; bare; =v;;\tmysessiongate=1",
          "a=1,          __Secure-sessiongate=x",
          R"(j={"a":1, "b":"x=y"}; long=)" + std::string(250, 'v') + ",sessiongate-app=1"};
}

}  // namespace

const Target kCookies = {"cookies", check_input, make_seeds};

}  // namespace sessiongate::fuzz
