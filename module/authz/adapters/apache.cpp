#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "module/authz/adapters/adapters.h"

namespace sessiongate {
namespace {

std::string make_attribute_header_name(std::string name) {
  std::ranges::replace(name, '-', '_');
  return "Variable-SG_ATTR_" + boost::algorithm::to_upper_copy(name);
}

}  // namespace

std::string encode_apache_allow(const AllowedRequest& allowed, Frontend frontend) {
  std::string output = "Status: 200 OK\r\n";
  if (const Session* session = allowed.session) {
    append_header_line(output, "Variable-SG_USER", session->user());
    if (frontend == Frontend::kStockApache) {
      // A subrequest into another app's location is still sent with its parent request's app.
      append_header_line(output, "Variable-SG_USER_FOR_" + allowed.app.name, session->user());
    }
    append_header_line(output, "Variable-SG_GROUPS", allowed.groups);
    append_header_line(output, "Variable-SG_NAME", session->name());
    append_header_line(output, "Variable-SG_EMAIL", session->email());
    append_header_line(output, "Variable-SG_ASSERTION", allowed.assertion);
    for (const std::string& name : allowed.app.pass_attributes) {
      append_header_line(output, make_attribute_header_name(name), session->attribute(name));
    }
  }
  // mod_authnz_fcgi would forward these headers to the client.
  if (frontend == Frontend::kApacheModule) {
    append_header_line(output, "SG-Cookie", allowed.cookie);
    append_header_line(output, "SG-Authorization", allowed.authorization);
    if (allowed.cache_ttl.count() > 0) {
      append_header_line(output, "SG-Reuse", std::to_string(allowed.cache_ttl.count()));
      append_header_line(output, "SG-Vary", allowed.app.vary_variables);
    }
  }
  output += "\r\n";
  return output;
}

}  // namespace sessiongate
