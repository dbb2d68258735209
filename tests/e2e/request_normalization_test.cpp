// The gate and the library decide on the target, scheme and host that the client used, however the
// web server reports them.

#include <format>

#include "sessiongate/guard.h"
#include "sessiongate/web.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

constexpr const char* kPublicApp =
    "[app.site]\nallow = '*'\npublic = true\nrequire_login = ['/site/admin/*', '/?do=edit']\n";

// Sends `head`, which is the request line and any headers, as HTTP/1.0 allows: with no Host header.
Response send_raw_request(const Site& site, const std::string& head, const std::string& body = {}) {
  Connection connection(make_loopback_address(site.web.get_port()));
  connection.send(std::format("{}\r\nContent-Length: {}\r\n\r\n{}", head, body.size(), body));
  const std::string text = connection.read_to_end();
  return {Message::parse(text.substr(text.find('\n') + 1)), std::stoi(text.substr(text.find(' ')))};
}

// The CGI environment that the web server builds for `target`, as "NAME=value" strings.
std::vector<std::string> get_environment(const Site& site, const std::string& target) {
  const Response response = send_raw_request(site, std::format("GET {} HTTP/1.0", target));
  BOOST_TEST_REQUIRE(response.status == 200);
  std::vector<std::string> variables;
  for (const auto& [name, value] : response.parse_echo().headers)
    variables.push_back(name + '=' + value);
  return variables;
}

sessiongate::Request parse_environment(const std::vector<std::string>& variables) {
  std::vector<const char*> environment;
  for (const std::string& variable : variables) environment.push_back(variable.c_str());
  environment.push_back(nullptr);
  return request_from_cgi(environment.data());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(request_normalization)

ON_EVERY_FRONTEND(the_guard_requires_login_for_an_absolute_form_target) {
  const Directives parameters{.nginx = "include fastcgi_params;"};
  const Site site(frontend, {.gate = {.tables = kPublicApp},
                             .web = {.locations = {{"/site/", "", Backend::kCgi, parameters}}}});
  const Guard guard = Guard::for_app(Store::open(site.gate.get_config_path()), "site");
  const auto is_public = [&](const sessiongate::Request& request) {
    return std::holds_alternative<Anonymous>(guard.check_public(request));
  };
  BOOST_TEST(is_public(parse_environment(get_environment(site, "http://example.test/site/x"))));
  for (const char* target : {"/site/admin/x", "http://example.test/site/admin/x",
                             "HTTP://example.test:80/site/admin/x?a=b"}) {
    BOOST_TEST(!is_public(parse_environment(get_environment(site, target))), target);
  }
  // As an embedded HTTP server passes them on.
  for (const char* target :
       {"http://example.test/site/admin/x", "http:/site/admin/x",
        "https://ann@example.test/site/admin", "http://example.test?do=edit", ""}) {
    BOOST_TEST(!is_public({.method = "GET", .target = target}), target);
  }
  BOOST_TEST(is_public({.method = "GET", .target = "http://example.test"}));
}

ON_NGINX_AND_MODULE(the_gate_requires_login_for_an_absolute_form_target) {
  const Site site(frontend,
                  {.gate = {.tables = kPublicApp}, .web = {.locations = {{"/site/", "site"}}}});
  BOOST_TEST(send_raw_request(site, "GET http://example.test/site/x HTTP/1.0").status == 200);
  BOOST_TEST(send_raw_request(site, "GET http://example.test/site/admin/x HTTP/1.0").status == 401);
}

ON_EVERY_FRONTEND(an_absolute_form_target_reaches_pages_and_redirect_targets) {
  const Site site(frontend);
  const Response redirect = send_raw_request(
      site, std::format("GET {} HTTP/1.0\r\n{}", site.get_url("/wiki/a?b=c"), kAcceptHtml));
  BOOST_TEST(redirect.get_header("Location") == "/_gate/login?next=/wiki/a%3Fb%3Dc");
  BOOST_TEST(send_raw_request(site, "GET " + site.get_url("/_gate/login") + " HTTP/1.0").status ==
             200);
}

ON_EVERY_FRONTEND(tls_terminated_at_load_balancer_is_not_downgraded) {
  Site site(frontend, {.gate = {.tables = "[app.site]\nallow = '*'\nlogout = ['/site/out']"},
                       .web = {.locations = {{"/site/", "site"}}}});
  const std::string plain_origin = site.get_url("");
  const std::string tls_origin = replace_all(plain_origin, "http:", "https:");
  const std::string cookie = site.gate.create_session("ann");
  for (const std::string header :
       {"X-Forwarded-Proto: https", "X-Forwarded-Proto: HTTPS", "X-Forwarded-Proto: https, http",
        "Forwarded: for=192.0.2.7;proto=https"}) {
    BOOST_TEST_INFO_SCOPE(header);
    const auto log_in = [&](const std::string& origin, const std::string& next) {
      return site.post("/_gate/login",
                       {{"username", "bob"}, {"password", kPassword}, {"next", next}}, "",
                       {header, "Origin: " + origin, kAcceptHtml});
    };
    BOOST_TEST(log_in(tls_origin, tls_origin + "/wiki/").get_header("Location") ==
               tls_origin + "/wiki/");
    BOOST_TEST(log_in(tls_origin, plain_origin + "/wiki/").get_header("Location") == "/");
    BOOST_TEST(log_in(plain_origin, "/wiki/").status == 403);

    BOOST_TEST(site.get("/site/out", cookie, {header, "Referer: " + plain_origin + "/"}).status ==
               302);
    BOOST_TEST(site.get("/wiki/", cookie).status == 200);
  }
}

BOOST_AUTO_TEST_CASE(the_library_detects_tls_in_any_variable_and_order) {
  for (const char* variable :
       {"HTTP_X_FORWARDED_PROTO=https", "HTTPS=on", "HTTP_FORWARDED=Proto=\"https\""}) {
    BOOST_TEST_INFO_SCOPE(variable);
    const std::vector<std::string> variables = {variable, "REQUEST_SCHEME=http", "HTTP_HOST=a.test",
                                                "HTTP_ORIGIN=http://a.test"};
    const sessiongate::Request request = parse_environment(variables);
    BOOST_TEST(is_cross_site(request));
    BOOST_TEST(safe_return_address(request, "http://a.test/x") == "/");
  }
  BOOST_TEST(parse_environment({"HTTPS=off", "HTTP_X_FORWARDED_PROTO=http"}).scheme == "");
}

// Like an HTTP/3 request, these name their authority in the request line and have no Host header.
BOOST_AUTO_TEST_CASE(nginx_reports_the_host_of_a_request_without_a_host_header) {
  Site site(Frontend::kNginx);
  const std::string second_site = site.web.get_url("", "second.test");
  GateConfig config = site.gate.get_config();
  config.tables =
      std::format("[login]\nhome = '{}'\nsites = ['{}']", site.get_url(""), second_site);
  site.gate.reload(config);

  const Response redirect = send_raw_request(site, "GET " + second_site + "/_gate/login HTTP/1.0");
  BOOST_TEST(redirect.get_header("Location").starts_with(site.get_url("/_gate/hand-over?")));
  const Response login = send_raw_request(
      site,
      std::format("POST {0}/_gate/login HTTP/1.0\r\nOrigin: {0}\r\n"
                  "Content-Type: application/x-www-form-urlencoded",
                  site.get_url("")),
      form_encode(
          {{"username", "ann"}, {"password", kPassword}, {"next", site.get_url("/wiki/")}}));
  BOOST_TEST(login.get_header("Location") == site.get_url("/wiki/"));
}

BOOST_AUTO_TEST_CASE(a_fastcgi_app_receives_the_host_of_a_request_without_a_host_header) {
  Site site(Frontend::kNginx);
  const std::string cookie = site.gate.create_session("ann");
  const Response response = send_raw_request(
      site, std::format("GET {} HTTP/1.0\r\nCookie: {}", site.get_url("/cgi/"), cookie));
  BOOST_TEST(response.parse_echo().get_header("HTTP_HOST") == "example.test");
  BOOST_TEST(site.get("/cgi/", cookie).parse_echo().get_header("HTTP_HOST") ==
             std::format("example.test:{}", site.web.get_port()));
}

BOOST_AUTO_TEST_CASE(the_library_falls_back_to_the_server_name) {
  const std::vector<std::string> variables = {"SERVER_NAME=a.test", "SERVER_PORT=8443",
                                              "HTTP_ORIGIN=https://a.test:8443"};
  BOOST_TEST(parse_environment(variables).host == "a.test:8443");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
