#pragma once

#include <string>

#include "tests/support/site.h"

namespace sessiongate::test {

inline constexpr const char* kStartSecret = "twenty-characters-long";

// A site with the app "site" at /site/, which starts a session for whoever a posted form names.
// `settings` are appended to [app.site].
[[nodiscard]] inline SiteConfig make_starting_app(const std::string& settings = {}) {
  const auto handler = [](const Message& request) {
    if (request.get_header("Request-Method") != "POST") return WebApp::echo_request(request);
    Response response;
    response.status = 200;
    response.headers = {{"X-Accel-Redirect", "/_gate/start"}, {"SG-Start", request.body}};
    return response;
  };
  return {.gate = {.tables = std::string(R"([app.site]
allow = ["*"]
public = true
public_methods = ["GET", "POST"]
start_groups = ["forum-*"]
start_secret = ")") + kStartSecret +
                             "\"\n" + settings},
          .web = {.locations = {{"/site/", "site"}}, .app = handler}};
}

[[nodiscard]] inline Response start_session(const Site& site, const std::string& user,
                                            const std::string& groups = {}) {
  return site.post("/site/login", {{"secret", kStartSecret}, {"user", user}, {"groups", groups}});
}

}  // namespace sessiongate::test
