#include "tests/support/site.h"

#include <stdexcept>

namespace sessiongate::test {
namespace {

GateConfig assign_servers(GateConfig config, const Cluster& nodes) {
  config.servers = nodes.get_addresses();
  return config;
}

// Installs secret.conf as sessiongate-setup does, if an app needs it.
WebConfig add_secret_conf(WebConfig config, Frontend frontend, Gate& gate) {
  if (!contains(gate.get_config().tables, "basic_password")) return config;
  const std::string secret =
      split_lines(gate.run_command_checked({"key", "web-server-secret"})).at(0);
  config.files.emplace(config.files.begin(), "sessiongate/secret.conf",
                       frontend == Frontend::kNginx ? "fastcgi_param SG_SECRET " + secret + ';'
                                                    : "SessionGateSecret " + secret);
  return config;
}

}  // namespace

Site::Site(Frontend frontend, const SiteConfig& config)
    : nodes(config.node_count),
      gate(assign_servers(config.gate, nodes)),
      web(frontend, {.socket_path = gate.get_socket_path(), .tcp = gate.get_tcp_address()},
          add_secret_conf(config.web, frontend, gate)) {
  gate.start();
}

Response Site::get(const std::string& path, const std::string& cookie, Lines headers) const {
  if (!cookie.empty()) headers.push_back("Cookie: " + cookie);
  return send_http_request({.url = get_url(path), .headers = std::move(headers)});
}

Response Site::post(const std::string& path, const Fields& form, const std::string& cookie,
                    Lines headers) const {
  if (headers.empty()) headers = {"Origin: " + get_url(""), kAcceptHtml};
  if (!cookie.empty()) headers.push_back("Cookie: " + cookie);
  return send_http_request({.method = "POST",
                            .url = get_url(path),
                            .headers = std::move(headers),
                            .body = form_encode(form)});
}

std::string Site::log_in(const std::string& user) const {
  const Response response = post("/_gate/login", {{"username", user}, {"password", kPassword}});
  if (response.get_session_cookie().empty()) {
    throw std::runtime_error(user + " could not log in: status " + std::to_string(response.status));
  }
  return response.get_session_cookie();
}

}  // namespace sessiongate::test
