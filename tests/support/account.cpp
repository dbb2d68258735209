#include "tests/support/account.h"

#include <algorithm>
#include <stdexcept>

#include "tests/support/process.h"

namespace sessiongate::test {

std::vector<std::string> extract_all_between(std::string_view text, std::string_view before,
                                             std::string_view after) {
  std::vector<std::string> substrings;
  for (auto at = text.find(before); at != std::string_view::npos; at = text.find(before)) {
    text.remove_prefix(at + before.size());
    substrings.emplace_back(text.substr(0, text.find(after)));
  }
  return substrings;
}

std::string extract_between(std::string_view text, std::string_view before,
                            std::string_view after) {
  const std::vector<std::string> substrings = extract_all_between(text, before, after);
  if (substrings.empty()) {
    throw std::runtime_error("no " + std::string(before) + " in:\n" + std::string(text));
  }
  return substrings.front();
}

std::string Authenticator::generate_next_code() {
  constexpr std::time_t kStepSeconds = 30;
  last_step_ = std::max(last_step_ + 1, std::time(nullptr) / kStepSeconds);
  const std::string now = "--now=@" + std::to_string(last_step_ * kStepSeconds);
  return split_lines(run_process_checked({"oathtool", "--totp", "--base32", now, key_})).at(0);
}

Authenticator enrol_totp(Browser& browser, const Response& page) {
  Authenticator authenticator(extract_between(page.body, "<code id=\"key\">", "<"));
  const Response codes = browser.submit(page, {{"code", authenticator.generate_next_code()}});
  authenticator.recovery_codes = extract_all_between(codes.body, "<li><code>", "<");
  if (authenticator.recovery_codes.empty())
    throw std::runtime_error("not enrolled:\n" + codes.body);
  return authenticator;
}

}  // namespace sessiongate::test
