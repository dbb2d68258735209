// A directive above nginx's server.conf routes the authorization request to something other than
// the gate.

#include <fmt/core.h>

#include "tests/e2e/doctor.h"

namespace sessiongate::test {
namespace {

constexpr const char* kServer = R"(
proxy_cache_path @DIR@/pages keys_zone=pages:1m;
server {{
  listen {};
  root @DIR@/www;
  proxy_cache pages;
  if ($uri !~ ^/(wiki|cgi|files)/) {{ {} }}
  include sessiongate/server.conf;
  location /wiki/ {{ set $sessiongate_app wiki; include sessiongate/proxy.conf; proxy_pass @APP@; }}
  location /files/ {{ set $sessiongate_app wiki; include sessiongate/static.conf; }}
  location /wiki/lenient/ {{
    set $sessiongate_app wiki;
    include sessiongate/proxy.conf;
    proxy_pass http://{};
  }}
  location /cgi/ {{
    set $sessiongate_app wiki;
    include sessiongate/fastcgi.conf;
    fastcgi_param SCRIPT_FILENAME @DIR@/cgi/echo.cgi;
    fastcgi_pass @FCGIWRAP@;
  }}
}})";

struct MisroutedSite {
  explicit MisroutedSite(const std::string& line)
      : site(Frontend::kNginx,
             {.web = {.global = {.nginx = fmt::format(kServer, address, line, lenient_address)},
                      .files = {{"www/open.html", "open"}}}}) {}

  [[nodiscard]] std::string get_url(const std::string& path) const {
    return "http://" + address + path;
  }

  void expect_denied(const Lines& paths) const {
    for (const std::string& path : paths) {
      for (const char* method : {"GET", "HEAD", "POST", "DELETE"}) {
        BOOST_TEST(send_http_request({method, get_url(path)}).status >= 400, method << ' ' << path);
      }
    }
    BOOST_TEST(site.web.get_app().get_request_count() == 0);
  }

  std::string address = make_loopback_address(allocate_port());
  std::string lenient_address = make_loopback_address(allocate_port());
  Site site;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(misrouted_check)

BOOST_AUTO_TEST_CASE(authorization_routed_to_protected_location_fails_closed) {
  for (const std::string target : {"/wiki/index.php", "/cgi/index", "/files/index.html"}) {
    BOOST_TEST_INFO_SCOPE(target);
    MisroutedSite("rewrite ^ " + target + " last;").expect_denied({"/wiki/", "/cgi/", "/files/"});
  }
}

BOOST_AUTO_TEST_CASE(success_response_from_other_handler_fails_closed) {
  for (const char* line : {"rewrite ^ /open.html last;", "rewrite ^ /open.html;", "return 204;"}) {
    BOOST_TEST_INFO_SCOPE(line);
    MisroutedSite(line).expect_denied({"/wiki/", "/cgi/"});
  }
}

// Both servers run their app for any request line.
BOOST_AUTO_TEST_CASE(app_server_with_lenient_parser_is_not_reached) {
  MisroutedSite misrouted("return 204;");
  const std::string address = misrouted.lenient_address;
  for (const CommandLine& command :
       {CommandLine{"waitress-serve", "--listen", address, "wsgiref.simple_server:demo_app"},
        CommandLine{"uwsgi-core", "--http-socket", address, "--route-run", "return:200"}}) {
    BOOST_TEST_INFO_SCOPE(command.front());
    Process server(command);
    server.wait_until_ready([&] { return accepts_connections(address); });
    BOOST_TEST(send_http_request({.url = "http://" + address}).status == 200);
    misrouted.expect_denied({"/wiki/lenient/"});
  }
}

BOOST_AUTO_TEST_CASE(directive_that_only_skips_rewrites_keeps_access_control) {
  for (const char* line : {"break;", "rewrite ^ $uri last;"}) {
    BOOST_TEST_INFO_SCOPE(line);
    MisroutedSite unaffected(line);
    unaffected.expect_denied({"/wiki/", "/cgi/"});
    const std::string cookie = "Cookie: " + unaffected.site.gate.create_session("ann");
    for (const char* path : {"/wiki/", "/cgi/"}) {
      BOOST_TEST(
          send_http_request({.url = unaffected.get_url(path), .headers = {cookie}}).status == 200,
          path);
    }
  }
}

// Between auth_request and serving a static file, nginx has no phase that a snippet could use.
BOOST_AUTO_TEST_CASE(doctor_reports_cause_and_exposed_static_files) {
  MisroutedSite misrouted("rewrite ^ /open.html last;");
  const ProcessResult run = run_doctor(misrouted.site.gate, misrouted.get_url("/files/index.html"));
  expect_problem(run, "check_routed_to_app", "above any rewrite");
  expect_problem(run, "not_protected");
}

BOOST_AUTO_TEST_CASE(doctor_reports_cause_if_only_authorization_is_misrouted) {
  MisroutedSite misrouted("rewrite /check$ /open.html last;");
  const ProcessResult run = run_doctor(misrouted.site.gate, misrouted.get_url("/wiki/"));
  expect_problem(run, "check_routed_to_app", "above any rewrite");
  expect_problem(run, "check_fails", "a rewrite above");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
