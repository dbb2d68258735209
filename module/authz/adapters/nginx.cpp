#include <algorithm>

#include "lib/base/text.h"
#include "lib/http/message.h"
#include "module/authz/adapters/adapters.h"

namespace sessiongate {

std::string encode_nginx_allow(const AllowedRequest& allowed) {
  std::string output;
  output.reserve(512);
  // With 200, the fastcgi_store that keeps the connection open would write a file.
  output = "Status: 204\r\n";
  if (const Session* session = allowed.session) {
    append_header_line(output, "SG-User", session->user());
    append_header_line(output, "SG-Groups", allowed.groups);
    append_header_line(output, "SG-Name", session->name());
    append_header_line(output, "SG-Email", session->email());
    append_header_line(output, "SG-Assertion", allowed.assertion);
    for (const std::string& name : allowed.app.pass_attributes) {
      append_header_line(output, "SG-Attr-" + name, session->attribute(name));
    }
  }
  append_header_line(output, "SG-Cookie", allowed.cookie);
  append_header_line(output, "SG-Authorization", allowed.authorization);
  output += "\r\n";
  return output;
}

std::string encode_nginx_deny(const Response& denial) {
  // Fields are tab-separated: a URL or a cookie contains no tab, and the body is the last field.
  std::string packed = std::to_string(denial.status);
  for (const std::string_view field :
       {find_header_value(denial, "Location"), find_header_value(denial, "Set-Cookie"),
        trim(denial.body)}) {
    packed.append("\t").append(field);
  }
  std::ranges::replace(packed, '\n', ' ');

  std::string output = "Status: 401\r\n";
  append_header_line(output, "SG-Refusal", packed);
  append_header_line(output, "WWW-Authenticate", find_header_value(denial, "WWW-Authenticate"));
  return output + "\r\n";
}

}  // namespace sessiongate
