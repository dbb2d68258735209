#include "tests/support/browser.h"
#include "tests/support/chromium.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

struct Http2Site {
  explicit Http2Site(Frontend frontend)
      : site(frontend,
             {.gate = {.cookie = ""},
              .web = {.host = {"listen " + make_loopback_address(nginx_http2_port) + " ssl http2;",
                               "Protocols h2 http/1.1"},
                      .apache_modules = {"http2"},
                      .tls = true}}),
        port(std::to_string(frontend == Frontend::kNginx ? nginx_http2_port
                                                         : site.web.get_port())) {}

  int nginx_http2_port = allocate_port();  // nginx enables HTTP/2 per port.
  Site site;
  std::string port;
};

// The larger body exceeds the stream's flow-control window, so the denial always precedes the end
// of the upload.
constexpr const char* kPostManyTimes = R"(
  const seen = new Set([performance.getEntriesByType('navigation')[0].nextHopProtocol]);
  for (let round = 0; round < 10; ++round) {
    for (const size of [4, 900000]) {
      const request = new XMLHttpRequest();
      request.open('POST', '/wiki/', false);
      request.setRequestHeader('Accept', 'text/html');
      request.send('x'.repeat(size));
      seen.add(request.status).add(request.responseText.includes('</html>'));
    }
  }
  return [...seen].join(' ');)";

}  // namespace

BOOST_AUTO_TEST_SUITE(http2)

ON_EVERY_FRONTEND(login_upload_and_logout_work_by_hostname_and_ipv6_address) {
  const Http2Site server(frontend);
  const std::string upload(300'000, 'x');

  for (const char* host : {"https://example.test:", "https://[::1]:"}) {
    BOOST_TEST_INFO_SCOPE(host);
    const std::string origin = host + server.port;
    Browser browser;
    const Response page = browser.log_in(origin + "/cgi/find?q=a%26b", "ann", kPassword);
    BOOST_TEST(page.url == origin + "/cgi/find?q=a%26b");
    BOOST_TEST(page.parse_echo().get_header("SERVER_PROTOCOL") == "HTTP/2.0");
    BOOST_TEST(page.parse_echo().get_header("REMOTE_USER") == "ann");
    BOOST_TEST(page.parse_echo().get_header("HTTP_COOKIE") == "");
    BOOST_TEST(browser.post(origin + "/wiki/", {{"text", upload}}).body_contains(upload));

    browser.post(origin + "/_gate/logout", {});
    BOOST_TEST(browser.send({"DELETE", origin + "/wiki/"}).status == 401);
  }
}

// Uses Chromium, not curl: after an early response Apache resets the stream with NO_ERROR, as
// HTTP/2 allows, and curl 7.88 discards a response that it reads together with the reset.
ON_EVERY_FRONTEND(denied_post_receives_complete_response) {
  const Http2Site server(frontend);
  Chromium chromium;
  chromium.open("https://example.test:" + server.port + "/no-such-page");
  BOOST_TEST(chromium.evaluate_script(kPostManyTimes) == R"("h2 401 true")");
  BOOST_TEST(server.site.web.get_app().get_request_count() == 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
