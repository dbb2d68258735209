#include "tests/support/oidc_provider.h"

#include <stdexcept>

#include "tests/support/failure.h"

namespace sessiongate::test {

OidcProvider::OidcProvider(bool tls) : tls_(tls) {
  if (!tls_) return;
  run_process_checked({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                       "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=provider", "-addext",
                       "subjectAltName=IP:127.0.0.1,DNS:accounts.google.com", "-keyout",
                       directory_.get_path("tls.key"), "-out", get_certificate_path()});
}

OidcProvider::~OidcProvider() {
  if (process_) print_log_on_failure("the provider's log", process_->get_stderr());
}

void OidcProvider::start(const std::string& redirect_uri) {
  CommandLine line{"node", get_build_path("oidc_provider/provider.js"), std::to_string(port_),
                   redirect_uri};
  if (tls_)
    line = line + CommandLine{get_certificate_path(), directory_.get_path("tls.key")} +
           imitation_arguments_;
  if (process_ && process_->is_running()) process_->stop(SIGKILL);
  process_ = std::make_unique<Process>(line);
  process_->wait_until_ready([this] { return accepts_connections(make_loopback_address(port_)); });
  set_user(R"({"sub": "dee", "email": "Dee@corp.test", "email_verified": true})");
}

std::string OidcProvider::imitate_issuer(const std::string& issuer) {
  const int proxy_port = allocate_port();
  imitation_arguments_ = {issuer, std::to_string(proxy_port)};
  return "http://" + make_loopback_address(proxy_port);
}

std::string OidcProvider::get_issuer() const {
  return (tls_ ? "https://" : "http://") + make_loopback_address(port_);
}

void OidcProvider::post_json(const std::string& path, const std::string& json) const {
  if (send_http_request({.method = "POST", .url = get_issuer() + path, .body = json}).status !=
      204) {
    throw std::runtime_error("the provider did not take " + json.substr(0, 200));
  }
}

}  // namespace sessiongate::test
