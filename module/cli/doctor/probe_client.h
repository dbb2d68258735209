#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "lib/http/url.h"

namespace sessiongate {

struct ProbeRequest {
  std::string target;
  std::vector<std::string> headers = {};
  std::string form = {};  // If not empty, the body of a POST.
};

struct ProbeResponse {
  // Returns the values of the header `name`, which must be lowercase.
  [[nodiscard]] std::vector<std::string_view> get_header_values(std::string_view name) const;
  // Returns the number of occurrences of `text` in the headers and the body.
  [[nodiscard]] std::size_t count_matches(std::string_view text) const;
  // Returns whether this is a redirect to the gate's login page.
  [[nodiscard]] bool is_login_redirect() const;

  long status = 0;
  std::string raw_headers;
  std::string body;  // Truncated after 1 MiB.
};

// An HTTP client for one site. Reuses its connection and stores no cookies. It follows no redirects
// and uses no proxy, so it contacts no other host.
class ProbeClient {
 public:
  class TransportError : public std::runtime_error {
   public:
    TransportError(const std::string& cause, bool caused_by_tls)
        : runtime_error(cause), is_tls_error(caused_by_tls) {}
    bool is_tls_error;
  };

  struct ConnectOptions {
    std::string address;  // Overrides the URL's host for connecting. May be empty.
    std::string ca_file;  // May be empty.
  };

  ProbeClient(Url url, ConnectOptions options);

  [[nodiscard]] const Url& get_url() const { return url_; }

  // Sends `probe` as a browser navigation request. Throws TransportError.
  [[nodiscard]] ProbeResponse send(const ProbeRequest& probe);

 private:
  Url url_;
  ConnectOptions options_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

// Returns a random string that occurs in no page and no cache key.
[[nodiscard]] std::string generate_probe_marker();

}  // namespace sessiongate
