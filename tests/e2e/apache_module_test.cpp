// mod_sessiongate applies any response of the gate. The tests use a fake gate.

#include "tests/support/fake_gate.h"
#include "tests/support/php.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

struct ModuleSite {
  explicit ModuleSite(FakeGate::Handler handler, WebConfig config = {})
      : gate(std::move(handler)),
        web(Frontend::kApacheModule, gate.get_address(), limit_to_one_process(config)) {}

  // Each Apache process has its own connections and decision cache.
  static const WebConfig& limit_to_one_process(WebConfig& config) {
    config.global.apache += "\nServerLimit 1\nMaxRequestWorkers 25";
    return config;
  }

  [[nodiscard]] Response get(const std::string& path, Lines headers = {}) const {
    return send_http_request({.url = web.get_url(path), .headers = std::move(headers)});
  }

  FakeGate gate;
  WebServer web;
};

FakeGate::Handler make_constant_handler(const std::string& gate_response) {
  return [gate_response](const Message&) { return gate_response; };
}

constexpr const char* kCacheableResponse =
    "Status: 200 OK\r\nVariable-SG_USER: ann\r\nSG-Reuse: 60000\r\nSG-Vary: REQUEST_METHOD\r\n\r\n";

// Allows every request. For /_gate/start, returns SG_APP and SG_START in the body.
std::string start_session_or_allow(const Message& request) {
  if (request.get_header("REQUEST_URI") != "/_gate/start") return "Status: 200 OK\r\n\r\n";
  return "Status: 303 See Other\r\nLocation: /next\r\nSet-Cookie: sessiongate=new\r\n\r\n" +
         request.get_header("SG_APP") + " " + request.get_header("SG_START");
}

constexpr const char* kStartHeaders = "X-Accel-Redirect: /_gate/start\nSG-Start: user=ann\n";

std::string make_cgi_script(const std::string& lines) {
  return "#!/bin/sh\nprintf '" + lines + "Content-Type: text/html\n\nits own page'\n";
}

}  // namespace

BOOST_AUTO_TEST_SUITE(apache_module)

BOOST_AUTO_TEST_CASE(authorization_requests_share_one_connection) {
  ModuleSite site(make_constant_handler("Status: 200 OK\r\n\r\n"));
  for (int i = 0; i < 3; ++i) BOOST_TEST(site.get("/files/").status == 200);
  BOOST_TEST(site.gate.take_requested_apps() == "wiki wiki wiki");
  BOOST_TEST(site.gate.get_connection_count() == 1);
}

BOOST_AUTO_TEST_CASE(decision_is_cached_for_matching_requests) {
  ModuleSite site(make_constant_handler(kCacheableResponse));
  for (const char* path : {"/wiki/a", "/wiki/b"}) {
    BOOST_TEST(site.get(path, {"Cookie: a"}).parse_echo().get_header("Remote-User") == "ann");
  }
  BOOST_TEST(site.gate.take_requested_apps() == "wiki");

  (void)site.get("/staff/", {"Cookie: a"});
  (void)site.get("/wiki/", {"Cookie: b"});
  (void)site.get("/wiki/", {"Cookie: a", "Authorization: Bearer c"});
  (void)send_http_request(
      {.method = "DELETE", .url = site.web.get_url("/wiki/"), .headers = {"Cookie: a"}});
  BOOST_TEST(site.gate.take_requested_apps() == "staff wiki wiki wiki");
}

BOOST_AUTO_TEST_CASE(reuse_off_disables_decision_cache) {
  ModuleSite site(make_constant_handler(kCacheableResponse),
                  {.global = {.apache = "SessionGateReuse Off"}});
  for (int i = 0; i < 2; ++i) BOOST_TEST(site.get("/wiki/").status == 200);
  BOOST_TEST(site.gate.take_requested_apps() == "wiki wiki");
}

BOOST_AUTO_TEST_CASE(gate_response_without_status_returns_503) {
  const ModuleSite site(make_constant_handler("Variable-SG_USER: ann\r\n\r\n"));
  BOOST_TEST(site.get("/wiki/").status == 503);
  BOOST_TEST(contains(site.web.get_log(), "the Status header is missing"));
}

BOOST_AUTO_TEST_CASE(denial_is_forwarded_unmodified) {
  const ModuleSite site(
      make_constant_handler("Status: 401 Unauthorized\r\nSet-Cookie: a=\r\nSet-Cookie: b=\r\n"
                            "Content-Type: application/json\r\n\r\n/not/a/path"),
      {.host = {.apache = "ErrorDocument 401 other\nHeader always set X-Site yes"}});
  const Response response = site.get("/wiki/");
  BOOST_TEST(response.status == 401);
  BOOST_TEST(response.get_header("Set-Cookie") == "a=, b=");
  BOOST_TEST(response.get_header("Content-Type") == "application/json");
  BOOST_TEST(response.get_header("X-Site") == "yes");
  BOOST_TEST(response.get_header_values("WWW-Authenticate").empty());
  BOOST_TEST(response.body == "/not/a/path");
}

BOOST_AUTO_TEST_CASE(app_receives_cookie_and_authorization_from_gate) {
  const ModuleSite site(make_constant_handler(
      "Status: 200 OK\r\nSG-Cookie: theirs=1\r\nSG-Authorization: Basic eDp5\r\n"
      "Variable-SG_ASSERTION: a.b.c\r\n\r\n"));
  const Message app_request =
      site.get("/wiki/", {"Cookie: x=1", "Authorization: Bearer z", "Remote-User: ann",
                          "Connection: Authorization, remote-assertion"})
          .parse_echo();
  BOOST_TEST(app_request.get_header("Cookie") == "theirs=1");
  BOOST_TEST(app_request.get_header("Authorization") == "Basic eDp5");
  BOOST_TEST(app_request.get_header("Remote-Assertion") == "a.b.c");
  BOOST_TEST(app_request.get_header_values("Remote-User").empty());
}

BOOST_AUTO_TEST_CASE(anonymous_client_fails_require_valid_user) {
  const ModuleSite site(
      make_constant_handler("Status: 200 OK\r\n\r\n"),
      {.locations = {{"/", "wiki", Backend::kProxy, {.apache = "Require valid-user"}}}});
  BOOST_TEST(site.get("/").status == 403);
  BOOST_TEST(site.get("/_gate/login").status == 200);
}

BOOST_AUTO_TEST_CASE(page_body_over_limit_returns_413) {
  const ModuleSite site([](const Message& request) {
    return "Status: 200 OK\r\n\r\n" + request.get_header("CONTENT_LENGTH");
  });
  for (const Lines& headers : {Lines{}, Lines{"Transfer-Encoding: chunked"}}) {
    Request post{.method = "POST", .url = site.web.get_url("/_gate/login"), .headers = headers};
    post.body.assign(32768, 'x');
    BOOST_TEST(send_http_request(post).body == "32768");
    post.body += 'x';
    BOOST_TEST(send_http_request(post).status == 413);
  }
}

BOOST_AUTO_TEST_CASE(every_handler_can_start_session) {
  const std::string lines = std::string(kStartHeaders) + "Set-Cookie: own=1\n";
  const ModuleSite site(
      start_session_or_allow,
      {.global = {.apache = make_mod_php_directive()},
       .host = {.apache = "Options +ExecCGI\nAddHandler cgi-script .cgi\n"
                          "AddHandler application/x-httpd-php .php"},
       .files =
           {{"www/files/a.cgi", make_cgi_script(lines)},
            {"www/files/moved.cgi", make_cgi_script(lines + "Location: http://example.test/\n")},
            {"www/files/a.php",
             "<?php header('X-Accel-Redirect: /_gate/start');"
             "header('SG-Start: user=ann'); header('Set-Cookie: own=1'); header('Location: /');"
             "echo str_repeat('x', 100000);"}},
       .app =
           [lines](const Message&) {
             return Response{Message::parse(lines + "\nits own page"), 200};
           },
       .apache_mpm = "prefork"});
  for (const char* path : {"/wiki/", "/files/a.cgi", "/files/moved.cgi", "/files/a.php"}) {
    BOOST_TEST_CONTEXT(path) {
      const Response response = site.get(path);
      BOOST_TEST(response.status == 303);
      BOOST_TEST(response.get_header("Location") == "/next");
      BOOST_TEST(response.get_header("Set-Cookie") == "own=1, sessiongate=new");
      BOOST_TEST(response.get_header("SG-Start") + response.get_header("X-Accel-Redirect") == "");
      BOOST_TEST(response.body == "wiki user=ann");
    }
  }
}

BOOST_AUTO_TEST_CASE(start_headers_from_client_or_unprotected_script_are_ignored) {
  ModuleSite site(
      start_session_or_allow,
      {.host = {.apache = "Options +ExecCGI\nAddHandler cgi-script .cgi\nHeader echo ^(SG|X)-"},
       .files = {
           {"www/open.cgi", make_cgi_script(kStartHeaders)},
           {"www/via.cgi", make_cgi_script(std::string(kStartHeaders) + "Location: /files/\n")}}});
  for (const char* path : {"/open.cgi", "/via.cgi"}) {
    const Response response = site.get(path);
    BOOST_TEST(response.status == 200);
    BOOST_TEST(response.get_header_values("SG-Start").empty());
  }
  BOOST_TEST(site.get("/files/", split_lines(kStartHeaders)).body == kStaticPage);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
