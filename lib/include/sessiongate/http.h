#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sessiongate {

// The inputs of an authorization decision. Leave a header empty if the client did not send it. The
// viewed strings must outlive the call that the Request is passed to.
struct Request {
  std::string_view method = {};
  std::string_view target = {};   // The path and query, as sent.
  std::string_view scheme = {};   // "http" or "https".
  std::string_view address = {};  // The client's IP address.

  std::string_view host = {};
  std::string_view cookie = {};
  std::string_view authorization = {};
  std::string_view accept = {};
  std::string_view origin = {};
  std::string_view referer = {};
  std::string_view user_agent = {};
  std::string_view sec_fetch_site = {};
  std::string_view access_control_request_method = {};
};

// A complete HTTP response.
struct Response {
  int status = 500;
  std::vector<std::pair<std::string, std::string>> headers = {};
  std::string body = {};
};

}  // namespace sessiongate
