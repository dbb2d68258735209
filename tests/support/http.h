#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "tests/support/message.h"

// Every request connects to 127.0.0.1 regardless of the URL's host, and only to a port from
// allocate_port().

namespace sessiongate::test {

struct Request {
  std::string method = "GET";
  std::string url{};  // Its path is sent as written.
  Lines headers{};    // "Name:" removes a default one, "Name;" sends it empty.
  std::string body{};
  std::string source{};  // The client's address, in 127.0.0.0/8.
};

// Reuses connections and follows no redirects. Throws if no response arrives.
class HttpClient {
 public:
  enum class Cookies : unsigned char { kIgnore, kKeep };

  explicit HttpClient(Cookies cookies = Cookies::kIgnore);

  Response send(const Request& request);

  // Returns the absolute redirect target of the last response, or an empty string.
  [[nodiscard]] std::string get_redirect_url() const;
  // Returns the stored cookies of all hosts.
  [[nodiscard]] Fields get_cookies() const;

 private:
  std::unique_ptr<void, void (*)(void*)> curl_;
  Cookies cookies_;
};

// Sends `request` on a new connection.
Response send_http_request(const Request& request);

[[nodiscard]] std::string url_encode(std::string_view text);
[[nodiscard]] std::string form_encode(const Fields& fields);
// "scheme://host:port"
[[nodiscard]] std::string extract_origin(const std::string& url);
// The line "Authorization: Basic ...".
[[nodiscard]] std::string make_basic_auth_header(const std::string& user,
                                                 const std::string& password);

}  // namespace sessiongate::test
