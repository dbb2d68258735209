#include <fmt/core.h>

#include "tests/support/web_server.h"

namespace sessiongate::test {
namespace {

constexpr const char* kConfig = R"(daemon off;
{user}
pid @DIR@/nginx.pid;
error_log @DIR@/error.log warn;
events {{ worker_connections 512; }}
http {{
  access_log off;
  types {{ text/html html; }}
  client_body_temp_path @DIR@/temp-body;
  proxy_temp_path @DIR@/temp-proxy;
  fastcgi_temp_path @DIR@/temp-fastcgi;
  uwsgi_temp_path @DIR@/temp-uwsgi;
  scgi_temp_path @DIR@/temp-scgi;
  upstream sessiongate {{ server unix:{socket} max_fails=0; keepalive 64; }}
  include sessiongate/http/*.conf;
  {global}
  server {{
    listen 127.0.0.1:{port}{tls};
    root @DIR@/www;
    include sessiongate/server.conf;
    {host}
    {locations}
  }}
}}
)";

constexpr const char* kTls = " ssl; ssl_certificate tls.crt; ssl_certificate_key tls.key";

std::string format_location_block(const Location& location) {
  std::string snippet = "static";
  std::string handler;
  if (location.backend == Backend::kProxy) {
    snippet = "proxy";
    handler = "proxy_pass @APP@;";
  } else if (location.backend == Backend::kCgi) {
    snippet = "fastcgi";
    handler = "fastcgi_param SCRIPT_FILENAME @DIR@/cgi/echo.cgi; fastcgi_pass @FCGIWRAP@;";
  }
  std::string auth_directives;
  if (!location.app.empty()) {
    auth_directives = fmt::format("set $sessiongate_app {};", location.app);
    if (location.backend != Backend::kNone)
      auth_directives += " include sessiongate/" + snippet + ".conf;";
  }
  return fmt::format("location {} {{\n{}\n{}\n{}\n}}\n", location.path, auth_directives,
                     location.extra.nginx, handler);
}

}  // namespace

void WebServer::start_nginx(const GateAddress& gate, const WebConfig& config) {
  const std::string fcgiwrap = "unix:" + directory_.get_path("fcgiwrap.sock");
  fcgiwrap_ = std::make_unique<Process>(CommandLine{"fcgiwrap", "-f", "-s", fcgiwrap});
  directory_.copy("/etc/nginx/fastcgi_params", "fastcgi_params");

  std::string locations;
  for (const Location& location : config.locations) locations += format_location_block(location);
  using fmt::arg;
  const std::string file = write_config(fmt::format(
      kConfig, arg("user", geteuid() == 0 ? "user root;" : ""), arg("socket", gate.socket_path),
      arg("port", port_), arg("tls", tls_ ? kTls : ""), arg("global", config.global.nginx),
      arg("host", config.host.nginx), arg("locations", locations)));
  process_ = std::make_unique<Process>(
      CommandLine{"nginx", "-e", "stderr", "-p", directory_.get_path(), "-c", file});
  fcgiwrap_->wait_until_ready([&] { return accepts_connections(fcgiwrap); });
}

}  // namespace sessiongate::test
