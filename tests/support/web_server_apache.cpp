#include <fmt/core.h>

#include "tests/support/web_server.h"

namespace sessiongate::test {
namespace {

constexpr const char* kConfig = R"(ServerRoot @DIR@
ServerName example.test
DefaultRuntimeDir @DIR@
PidFile @DIR@/apache.pid
ErrorLog @DIR@/error.log
Listen 127.0.0.1:{port}
{modules}
User nobody
Group nogroup
StartServers 1
TypesConfig /dev/null
AddType text/html .html
DocumentRoot @DIR@/www

Define SESSIONGATE_SOCKET {socket}
Define SESSIONGATE_ADDRESS {tcp}
Include sessiongate/sessiongate.conf
{global}
<VirtualHost *:{port}>
{tls}
Use SessionGate
{host}
{locations}
</VirtualHost>
)";

constexpr const char* kTls =
    "SSLEngine on\nSSLCertificateFile tls.crt\nSSLCertificateKeyFile tls.key";

std::string format_module_directives(Frontend frontend, const WebConfig& config) {
  // mod_cgi, because the socket of mod_cgid appears only after the server has begun to listen.
  CommandLine names{"mpm_" + config.apache_mpm,
                    "alias",
                    "authn_core",
                    "authz_core",
                    "authz_host",
                    "authz_user",
                    "cgi",
                    "dir",
                    "env",
                    "headers",
                    "macro",
                    "mime",
                    "proxy",
                    "proxy_fcgi",
                    "proxy_http",
                    "setenvif"};
  if (config.tls) names.emplace_back("ssl");
  if (frontend == Frontend::kApacheStock) names.insert(names.end(), {"authnz_fcgi", "rewrite"});
  std::string lines;
  for (const std::string& name : names + config.apache_modules) {
    lines += fmt::format("LoadModule {0}_module /usr/lib/apache2/modules/mod_{0}.so\n", name);
  }
  if (frontend == Frontend::kApacheModule) {
    lines += fmt::format("LoadModule sessiongate_module \"{}\"\n",
                         get_build_path("lib/mod_sessiongate.so"));
  }
  return lines;
}

std::string format_location_block(const Location& location) {
  std::string preamble;
  std::string handler;
  if (location.backend == Backend::kProxy) handler = "ProxyPass @APP@" + location.path;
  if (location.backend == Backend::kCgi) {
    preamble = fmt::format("ScriptAlias {} @DIR@/cgi/echo.cgi/\n", location.path);
  }
  const std::string auth_directives =
      location.app.empty() ? "" : "Use SessionGateApp " + location.app;
  return fmt::format("{}<Location {}>\n{}\n{}\n{}\n</Location>\n", preamble, location.path,
                     auth_directives, location.extra.apache, handler);
}

}  // namespace

void WebServer::start_apache(Frontend frontend, const GateAddress& gate, const WebConfig& config) {
  std::string locations;
  for (const Location& location : config.locations) locations += format_location_block(location);
  using fmt::arg;
  const std::string file = write_config(fmt::format(
      kConfig, arg("port", port_), arg("modules", format_module_directives(frontend, config)),
      arg("socket", gate.socket_path), arg("tcp", gate.tcp), arg("tls", tls_ ? kTls : ""),
      arg("global", config.global.apache), arg("host", config.host.apache),
      arg("locations", locations)));
  process_ = std::make_unique<Process>(CommandLine{"apache2", "-DFOREGROUND", "-f", file});
}

}  // namespace sessiongate::test
