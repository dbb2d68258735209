#pragma once

#include <string>

#include "tests/support/http.h"

namespace sessiongate::test {

// Emulates a browser without JavaScript: stores cookies, accepts HTML and follows redirects.
class Browser {
 public:
  // `source` is the client's IP address, in 127.0.0.0/8.
  explicit Browser(std::string source = {}) : source_(std::move(source)) {}

  // These return the final response after redirects, and throw on a redirect loop.
  Response open(const std::string& url);
  // Sends a same-origin POST.
  Response post(const std::string& url, const Fields& form);
  // Submits the first form of `page` with its hidden fields and `inputs`.
  Response submit(const Response& page, const Fields& inputs = {});
  // Opens `url`, and submits the login form that it redirects to.
  Response log_in(const std::string& url, const std::string& user, const std::string& password);

  // One request with this browser's cookies and address, and no headers but those given.
  Response send(Request request);

  [[nodiscard]] Fields get_cookies() const { return client_.get_cookies(); }
  // Returns "name=value" of the session cookie, or an empty string if there is none.
  [[nodiscard]] std::string get_session_cookie() const;

 private:
  Response navigate(Request request);

  std::string source_;
  HttpClient client_{HttpClient::Cookies::kKeep};
};

}  // namespace sessiongate::test
