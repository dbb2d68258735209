#include "tests/support/web_server.h"

#include <fmt/core.h>

#include "tests/support/failure.h"

namespace sessiongate::test {

WebServer::WebServer(Frontend frontend, const GateAddress& gate, const WebConfig& config)
    : tls_(config.tls), app_(config.app) {
  WebConfig full_config = config;
  full_config.locations.insert(full_config.locations.begin(),
                               {{"/wiki/", "wiki"},
                                {"/cgi/", "wiki", Backend::kCgi},
                                {"/files/", "wiki", Backend::kStatic},
                                {"/staff/", "staff"}});
  // Copied, because the server's user may be unable to read the checkout.
  directory_.copy(get_source_path(frontend == Frontend::kNginx ? "nginx" : "apache"),
                  "sessiongate");
  directory_.copy(get_build_path("tests/echo.cgi"), "cgi/echo.cgi");
  for (const Location& location : full_config.locations) {
    if (location.backend != Backend::kStatic) continue;
    directory_.write("www" + location.path + "index.html", kStaticPage);
  }
  for (const auto& [name, content] : config.files) directory_.write(name, content, 0755);
  if (tls_) {
    run_process_checked(
        {"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
         "-nodes", "-subj", "/CN=example.test", "-keyout", "tls.key", "-out", "tls.crt"},
        {.directory = directory_.get_path()});
  }

  if (frontend == Frontend::kNginx) {
    start_nginx(gate, full_config);
  } else {
    start_apache(frontend, gate, full_config);
  }
  process_->wait_until_ready([this] { return accepts_connections(make_loopback_address(port_)); });
}

WebServer::~WebServer() {
  print_log_on_failure("the web server's log", get_log());
  // SIGKILL would leak Apache's semaphores and shared memory.
  process_->signal(SIGTERM);
  (void)wait_until([this] { return !process_->is_running(); }, std::chrono::seconds(10));
}

std::string WebServer::get_url(const std::string& path, const std::string& host) const {
  return fmt::format("{}://{}:{}{}", tls_ ? "https" : "http", host, port_, path);
}

std::string WebServer::get_log() const {
  return process_->get_stderr() + read_file(directory_.get_path("error.log"));
}

std::string WebServer::write_config(std::string text) {
  const Fields values{{"@DIR@", directory_.get_path()},
                      {"@APP@", app_.get_url()},
                      {"@FCGIWRAP@", "unix:" + directory_.get_path("fcgiwrap.sock")}};
  for (const auto& [name, value] : values) text = replace_all(std::move(text), name, value);
  return directory_.write("server.conf", text);
}

}  // namespace sessiongate::test
