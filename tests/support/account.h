#pragma once

#include <ctime>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/browser.h"

// Helpers that use the account pages through a Browser.
namespace sessiongate::test {

// Returns each substring of `text` between the delimiters `before` and `after`.
[[nodiscard]] std::vector<std::string> extract_all_between(std::string_view text,
                                                           std::string_view before,
                                                           std::string_view after);
// Returns the first such substring. Throws if there is none.
[[nodiscard]] std::string extract_between(std::string_view text, std::string_view before,
                                          std::string_view after);
[[nodiscard]] inline std::string extract_heading(const Response& page) {
  return extract_between(page.body, "<h1>", "</h1>");
}

// A TOTP authenticator app, implemented with oathtool.
class Authenticator {
 public:
  explicit Authenticator(std::string key) : key_(std::move(key)) {}

  // Returns an unused code. The gate tolerates one time step of clock skew, so two codes are valid
  // without waiting.
  [[nodiscard]] std::string generate_next_code();

  std::vector<std::string> recovery_codes;

 private:
  std::string key_;
  std::time_t last_step_ = 0;
};

// Submits the enrolment form on `page`, which leads to the recovery codes page.
Authenticator enrol_totp(Browser& browser, const Response& page);

}  // namespace sessiongate::test
