#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tests/support/files.h"
#include "tests/support/message.h"
#include "tests/support/network.h"
#include "tests/support/process.h"
#include "tests/support/web_app.h"

namespace sessiongate::test {

enum class Frontend : unsigned char { kNginx, kApacheModule, kApacheStock };

enum class Backend : unsigned char {
  kProxy,   // The WebApp, which gets the whole path.
  kCgi,     // A C program that echoes its environment, at the path and all below it.
  kStatic,  // Files under www/ in the server's directory. index.html contains kStaticPage.
  kNone,    // Only the location's `extra` directives.
};

inline constexpr const char* kStaticPage = "a static page";

// Equivalent directives for each server. "@DIR@" expands to the server's directory, "@APP@" to the
// WebApp's URL, and "@FCGIWRAP@" to fcgiwrap's address for nginx.
struct Directives {
  std::string nginx{};
  std::string apache{};
};

struct Location {
  std::string path;
  std::string app;  // Empty leaves the location unprotected.
  Backend backend = Backend::kProxy;
  Directives extra{};
};

struct WebConfig {
  // Added to the default locations: /wiki/ (proxied), /cgi/ and /files/ for the app "wiki", and
  // /staff/ (proxied) for the app "staff".
  std::vector<Location> locations{};
  Directives global{};  // In nginx's http block; outside Apache's virtual host.
  Directives host{};    // In nginx's server block; in Apache's virtual host.
  Fields files{};       // Name and content; written to the server's directory at startup.
  WebApp::Handler app = WebApp::echo_request;
  std::vector<std::string> apache_modules{};  // Further ones to load, such as "include".
  std::string apache_mpm = "event";
  bool tls = false;
};

struct GateAddress {
  std::string socket_path;
  std::string tcp;
};

// A real nginx or Apache that uses the shipped snippets, serving from construction on. It accepts
// every host name.
class WebServer {
 public:
  WebServer(Frontend frontend, const GateAddress& gate, const WebConfig& config = {});
  // Prints the log if the test has failed.
  ~WebServer();
  WebServer(const WebServer&) = delete;
  WebServer& operator=(const WebServer&) = delete;

  [[nodiscard]] std::string get_url(const std::string& path,
                                    const std::string& host = "example.test") const;
  [[nodiscard]] int get_port() const { return port_; }
  [[nodiscard]] const WebApp& get_app() const { return app_; }
  [[nodiscard]] TempDir& get_directory() { return directory_; }
  [[nodiscard]] Process& get_process() { return *process_; }
  [[nodiscard]] std::string get_log() const;

 private:
  void start_nginx(const GateAddress& gate, const WebConfig& config);
  void start_apache(Frontend frontend, const GateAddress& gate, const WebConfig& config);
  std::string write_config(std::string text);

  bool tls_;
  int port_ = allocate_port();
  TempDir directory_;
  WebApp app_;
  std::unique_ptr<Process> fcgiwrap_;
  std::unique_ptr<Process> process_;
};

}  // namespace sessiongate::test
