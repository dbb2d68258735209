#pragma once

#include <string>

#include "tests/support/cluster.h"
#include "tests/support/gate.h"
#include "tests/support/http.h"
#include "tests/support/web_server.h"

namespace sessiongate::test {

struct SiteConfig {
  GateConfig gate{};  // Site sets `servers`.
  WebConfig web{};
  std::size_t node_count = 1;
};

// memcached, a gate and a web server, all serving. gate.h lists the users and the apps, and
// web_server.h the locations.
struct Site {
  explicit Site(Frontend frontend, const SiteConfig& config = {});

  [[nodiscard]] std::string get_url(const std::string& path) const { return web.get_url(path); }

  // Sends a GET as a non-browser client: it does not accept HTML explicitly or follow redirects.
  // `cookie` may be empty.
  [[nodiscard]] Response get(const std::string& path, const std::string& cookie = {},
                             Lines headers = {}) const;
  // Posts `form`, with same-origin browser headers unless `headers` are given.
  [[nodiscard]] Response post(const std::string& path, const Fields& form,
                              const std::string& cookie = {}, Lines headers = {}) const;

  // Submits the login form. Returns the session cookie's "name=value"; throws if there is none.
  [[nodiscard]] std::string log_in(const std::string& user) const;

  Cluster nodes;
  Gate gate;
  WebServer web;
};

inline constexpr const char* kAcceptHtml = "Accept: text/html,*/*;q=0.8";
inline constexpr const char* kAcceptJson = "Accept: application/json";

}  // namespace sessiongate::test
