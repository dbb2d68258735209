#pragma once

#include <string>

#include "lib/base/text.h"
#include "tests/support/fastcgi.h"
#include "tests/support/gate.h"

namespace sessiongate::test {

// Posts the login form directly to `gate`.
[[nodiscard]] inline Response post_login(const Gate& gate, const std::string& user,
                                         const std::string& password = kPassword) {
  return gate.post("/_gate/login", {{"username", user}, {"password", password}});
}

[[nodiscard]] inline bool is_cookie_accepted(const Gate& gate, const std::string& cookie,
                                             const std::string& app = "wiki") {
  return gate.authorize(app, cookie).status == 204;
}

// `token` may end with a line break, as the command prints it.
[[nodiscard]] inline bool is_token_accepted(const Gate& gate, const std::string& token,
                                            const std::string& app = "wiki") {
  Fields parameters = fastcgi::make_authz_parameters(app, "");
  parameters.emplace_back("HTTP_AUTHORIZATION", "Bearer " + std::string(trim(token)));
  Connection connection(gate.get_unix_address());
  connection.send(fastcgi::encode_request(parameters));
  return fastcgi::read_response(connection).status == 204;
}

}  // namespace sessiongate::test
