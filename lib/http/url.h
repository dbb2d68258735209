#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sessiongate {

// Encodes `text` for use as a query value.
[[nodiscard]] std::string percent_encode(std::string_view text);

// Encodes only the bytes that are invalid in a URL, so that a valid `url` is unchanged.
[[nodiscard]] std::string encode_unsafe_bytes(std::string_view url);

// A % that starts no valid escape is kept, as in browsers.
[[nodiscard]] std::string percent_decode(std::string_view text);

// Returns the first of these that is at most `max_bytes` long once encoded: `target`, its path, or
// an empty string.
[[nodiscard]] std::string_view truncate_target(std::string_view target, std::size_t max_bytes);

// A query string, or the body of a posted form.
class Form {
 public:
  using Field = std::pair<std::string, std::string>;

  explicit Form(std::string_view encoded);

  // Returns the first value of the field `name`, or an empty string.
  [[nodiscard]] std::string_view operator[](std::string_view name) const;
  [[nodiscard]] const std::vector<Field>& get_fields() const { return fields_; }

 private:
  std::vector<Field> fields_;
};

// Lower-case letters, digits and dashes between dots.
[[nodiscard]] bool is_host_name(std::string_view name);

// Returns the host in lower case: "Example.com:8443" yields "example.com".
[[nodiscard]] std::string strip_port(std::string_view authority);

// An http or https URL.
struct Url {
  std::string scheme;
  std::string authority;  // In lower case, and without the scheme's default port.
  std::string target;     // Path, query and fragment. Starts with a slash.

  // Rejects URLs that browsers and servers might parse differently, such as those with userinfo.
  [[nodiscard]] static std::optional<Url> parse(std::string_view text);

  [[nodiscard]] std::string get_origin() const { return scheme + "://" + authority; }

  // Whether `host_header` names this URL's host and port. The request's scheme is ignored, because
  // a load balancer may have terminated TLS.
  [[nodiscard]] bool matches_host(std::string_view host_header) const;
};

}  // namespace sessiongate
