// What an application receives over each upstream protocol: HTTP, FastCGI, uwsgi, SCGI and gRPC.

#include <fmt/core.h>

#include <ranges>

#include "tests/support/php.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

constexpr const char* kSpoofed = "spoofed";

const Lines kForwardingHeaders{"Forwarded",
                               "X-Forwarded-For",
                               "X-Forwarded-Host",
                               "X-Forwarded-Port",
                               "X-Forwarded-Prefix",
                               "X-Forwarded-Proto",
                               "X-Forwarded-Protocol",
                               "X-Forwarded-Scheme",
                               "X-Forwarded-Server",
                               "X-Forwarded-Ssl",
                               "X-Forwarded-Uri",
                               "X-Real-IP",
                               "X-Client-IP",
                               "Client-IP",
                               "True-Client-IP",
                               "CF-Connecting-IP",
                               "X-Original-URL",
                               "X-Rewrite-URL",
                               "X-Scheme",
                               "X-Script-Name"};
const Lines kIdentityHeaders{"Remote-User", "Remote-Groups", "Remote-Name", "Remote-Email",
                             "Remote-Assertion"};

// Returns a header line with the value kSpoofed for each of `names`, in every combination of
// hyphens and underscores.
Lines make_spoofed_headers(Lines names) {
  Lines lines;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const std::string name = names[index];
    lines.push_back(fmt::format("{}: {}", name, kSpoofed));
    for (auto position = name.find('-', name.rfind('_') + 1); position != std::string::npos;
         position = name.find('-', position + 1)) {
      names.push_back(std::string(name).replace(position, 1, "_"));
    }
  }
  return lines;
}

Location make_location(const std::string& path, const std::string& directives) {
  return {path, "wiki", Backend::kNone, {.nginx = directives}};
}

// Returns the distribution's parameter files, for WebConfig::files.
Fields read_stock_snippets() {
  Fields files;
  for (const std::string name :
       {"uwsgi_params", "scgi_params", "fastcgi.conf", "snippets/fastcgi-php.conf"}) {
    files.emplace_back(name, read_file("/etc/nginx/" + name));
  }
  return files;
}

// uWSGI, which runs echo.cgi for requests on a uwsgi socket and on an SCGI socket.
struct Uwsgi {
  Uwsgi() {
    process.wait_until_ready(
        [this] { return accepts_connections(uwsgi_address) && accepts_connections(scgi_address); });
  }

  std::string uwsgi_address = make_loopback_address(allocate_port());
  std::string scgi_address = make_loopback_address(allocate_port());
  Process process{{"uwsgi-core", "--plugin", "0:cgi", "--socket", uwsgi_address, "--scgi-socket",
                   scgi_address, "--cgi", get_build_path("tests/echo.cgi")}};
  Fields pass_directives{{"uwsgi", "uwsgi_pass " + uwsgi_address + ';'},
                         {"scgi", "scgi_pass " + scgi_address + ';'}};
};

// Requests `path` as ann with spoofed headers, and asserts that the application received ann's
// identity and her other cookie, but no spoofed value and no session cookie.
Message expect_sanitized_request(const Site& site, const std::string& cookie,
                                 const std::string& path) {
  const Response response = site.get(path, cookie + "; theme=dark",
                                     make_spoofed_headers(kIdentityHeaders + kForwardingHeaders));
  BOOST_TEST_INFO_SCOPE(path << '\n' << response.body);
  BOOST_TEST(response.status == 200);
  BOOST_TEST(!response.body_contains(kSpoofed));
  BOOST_TEST(!response.body_contains(cookie));
  const Message request = response.parse_echo();
  BOOST_TEST(request.get_header("Remote-User") + request.get_header("HTTP_REMOTE_USER") == "ann");
  BOOST_TEST(request.get_header("Cookie") + request.get_header("HTTP_COOKIE") == "theme=dark");
  return request;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(forwarding_headers)

ON_EVERY_FRONTEND(client_values_are_removed) {
  Site site(frontend,
            {.web = {.global = {.nginx = "underscores_in_headers on;"
                                         "proxy_set_header X-Forwarded-For $remote_addr;"}}});
  const std::string cookie = site.gate.create_session("ann");
  BOOST_TEST(expect_sanitized_request(site, cookie, "/wiki/").get_header("X-Forwarded-For") ==
             "127.0.0.1");
  expect_sanitized_request(site, cookie, "/cgi/");
  BOOST_TEST(!contains(site.web.get_log(), "could not build optimal"));
}

ON_EVERY_FRONTEND(configured_values_are_sent_once_behind_a_load_balancer) {
  const Directives trust_balancer{
      .nginx = "set_real_ip_from 127.0.0.1; real_ip_header X-Forwarded-For;",
      .apache =
          "RemoteIPHeader X-Forwarded-For\nRemoteIPInternalProxy 127.0.0.1\n"
          "RequestHeader set X-Forwarded-Port 443"};
  const Directives set_headers{
      .nginx =
          "proxy_set_header Host $host; proxy_set_header X-Forwarded-Proto https;"
          "proxy_set_header X-Forwarded-Port 443;",
      .apache = "RequestHeader set X-Forwarded-Proto https"};
  Site site(frontend, {.web = {.locations = {{"/app/", "wiki", Backend::kProxy, set_headers}},
                               .host = trust_balancer,
                               .apache_modules = {"remoteip"}}});
  const std::string cookie = site.gate.create_session("ann");
  const Message request =
      site.get("/app/", cookie,
               {"X-Forwarded-For: 192.0.2.66, 192.0.2.7", "X-Forwarded-Proto: https"})
          .parse_echo();
  BOOST_TEST(request.get_header("X-Forwarded-For") == "192.0.2.7");
  BOOST_TEST(request.get_header("X-Forwarded-Proto") == "https");
  BOOST_TEST(request.get_header("X-Forwarded-Port") == "443");
  BOOST_TEST(request.get_header_values("Host").size() == 1U);
  BOOST_TEST(!contains(site.web.get_log(), "could not build optimal"));
}

ON_APACHE(only_a_trusted_proxy_sets_the_scheme) {
  Site site(frontend, {.web = {.host = {.apache = "RemoteIPHeader X-Forwarded-For\n"
                                                  "RemoteIPInternalProxy 127.0.0.1"},
                               .apache_modules = {"remoteip"}}});
  const Lines headers{"Cookie: " + site.gate.create_session("ann"), "X-Forwarded-For: 192.0.2.7",
                      "X-Forwarded-Proto: https"};
  for (const auto& [source, expected] : Fields{{"127.0.0.1", "https"}, {"127.0.0.2", ""}}) {
    const Response response =
        send_http_request({.url = site.get_url("/cgi/"), .headers = headers, .source = source});
    BOOST_TEST(response.status == 200);
    BOOST_TEST(response.parse_echo().get_header("HTTP_X_FORWARDED_PROTO") == expected);
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(upstream_protocols)

BOOST_AUTO_TEST_CASE(every_snippet_sanitizes_every_protocol) {
  const Uwsgi uwsgi;
  const std::string grpc_address = make_loopback_address(allocate_port());
  const Fields passes{{"proxy", "proxy_pass @APP@;"},
                      {"grpc", "grpc_pass " + grpc_address + ';'},
                      {"fastcgi",
                       "include fastcgi_params; fastcgi_param SCRIPT_FILENAME @DIR@/cgi/echo.cgi;"
                       "fastcgi_pass @FCGIWRAP@;"},
                      {"uwsgi", "include uwsgi_params;" + uwsgi.pass_directives[0].second},
                      {"scgi", "include scgi_params;" + uwsgi.pass_directives[1].second}};
  WebConfig web{.global = {.nginx = fmt::format("underscores_in_headers on; server {{ listen {} "
                                                "http2; location / {{ proxy_pass @APP@; }} }}",
                                                grpc_address)},
                .files = read_stock_snippets()};
  for (const char* snippet : {"static", "proxy", "fastcgi", "uwsgi", "scgi"}) {
    for (const auto& [protocol, pass] : passes) {
      web.locations.push_back(
          make_location(fmt::format("/{}/{}/", snippet, protocol),
                        fmt::format("include sessiongate/{}.conf; {}", snippet, pass)));
    }
  }
  Site site(Frontend::kNginx, {.web = web});
  const std::string cookie = site.gate.create_session("ann");
  for (const Location& location : web.locations) {
    expect_sanitized_request(site, cookie, location.path);
    BOOST_TEST(site.get(location.path).status == 401, location.path);
  }
}

BOOST_AUTO_TEST_CASE(uwsgi_and_scgi_receive_the_stock_parameters_and_the_user) {
  const Uwsgi uwsgi;
  WebConfig web{.files = read_stock_snippets()};
  for (const auto& [protocol, pass] : uwsgi.pass_directives) {
    const std::string snippet = fmt::format("include sessiongate/{}.conf;", protocol);
    const std::string stock = fmt::format("include {}_params;", protocol);
    for (const auto& [order, includes] :
         Fields{{"alone", snippet}, {"first", snippet + stock}, {"last", stock + snippet}}) {
      web.locations.push_back(
          make_location(fmt::format("/{}/{}/", protocol, order), includes + pass));
    }
  }
  Site site(Frontend::kNginx, {.web = web});
  const std::string cookie = site.gate.create_session("ann");
  for (const Location& location : web.locations) {
    BOOST_TEST_INFO_SCOPE(location.path);
    const Message request =
        site.post(location.path + "?page=2", {{"text", "a"}}, cookie).parse_echo();
    BOOST_TEST(request.get_header("REMOTE_USER") == "ann");
    BOOST_TEST(request.get_header("HTTP_REMOTE_GROUPS").contains("staff"));
    BOOST_TEST(request.get_header("QUERY_STRING") == "page=2");
    BOOST_TEST(request.body == "text=a");
  }
}

BOOST_AUTO_TEST_CASE(uwsgi_and_scgi_fail_closed_if_authorization_is_misrouted) {
  const Uwsgi uwsgi;
  const std::string address = make_loopback_address(allocate_port());
  std::string server = "server { listen " + address +
                       "; if ($uri ~ ^/_gate/) { return 204; } include sessiongate/server.conf;";
  for (const auto& [protocol, pass] : uwsgi.pass_directives) {
    server += fmt::format(
        "location /{0}/ {{ set $sessiongate_app wiki; include sessiongate/{0}.conf; {1} }}",
        protocol, pass);
  }
  const Site site(Frontend::kNginx,
                  {.web = {.global = {.nginx = server + '}'}, .files = read_stock_snippets()}});
  for (const std::string& protocol : uwsgi.pass_directives | std::views::keys) {
    for (const char* method : {"GET", "DELETE"}) {
      BOOST_TEST(
          send_http_request({method, fmt::format("http://{}/{}/", address, protocol)}).status ==
              500,
          method << ' ' << protocol);
    }
  }
}

BOOST_AUTO_TEST_CASE(php_receives_the_stock_parameters_and_the_user) {
  const PhpFpm php;
  const std::string stock = "include snippets/fastcgi-php.conf;";
  const std::string snippet = "include sessiongate/fastcgi.conf;";
  const std::string pass = "fastcgi_pass unix:" + php.get_socket_path() + ';';
  const Fields variants{{"alone", "include sessiongate/php.conf;"},
                        {"first", snippet + stock},
                        {"last", stock + snippet}};
  WebConfig web{.locations = {{"/stock/", "", Backend::kNone, {.nginx = stock + pass}}},
                .files = read_stock_snippets()};
  const std::string script = R"(<?php foreach ($_SERVER as $k => $v) echo "$k: $v\n";)";
  web.files.emplace_back("www/stock/index.php", script);
  for (const auto& [name, includes] : variants) {
    web.locations.push_back(make_location('/' + name + '/', includes + pass));
    web.files.emplace_back("www/" + name + "/index.php", script);
    web.files.emplace_back("www/" + name + "/upload.jpg", script);
  }
  Site site(Frontend::kNginx, {.web = web});
  const std::string cookie = site.gate.create_session("ann");
  const Message baseline = site.get("/stock/index.php/users/7?page=2").parse_echo();
  BOOST_TEST(baseline.get_header("PATH_INFO") == "/users/7");

  for (const std::string& name : variants | std::views::keys) {
    BOOST_TEST_INFO_SCOPE(name);
    const Message request =
        expect_sanitized_request(site, cookie, '/' + name + "/index.php/users/7?page=2");
    BOOST_TEST(request.get_header("REMOTE_USER") == "ann");
    for (const auto& [key, value] : baseline.headers) {
      if (key.starts_with("REQUEST_TIME") || key == "REMOTE_PORT" || key == "REMOTE_USER") continue;
      BOOST_TEST(request.get_header(key) == replace_all(value, "/stock/", '/' + name + '/'), key);
    }
    for (const char* missing : {"/missing.php", "/upload.jpg/missing.php"}) {
      const Response response = site.get('/' + name + missing, cookie);
      BOOST_TEST(response.status == 404);
      BOOST_TEST(response.body_contains("nginx"), "the 404 for " << missing << " came from PHP");
      BOOST_TEST(site.get('/' + name + missing).status == 401);
    }
  }
}

// fastcgi_params takes REMOTE_USER from the client's Basic header, and getenv() returns the first
// of two copies.
BOOST_AUTO_TEST_CASE(c_cgi_receives_no_spoofed_remote_user_with_fastcgi_params) {
  const Directives stock_first{
      .nginx =
          "include fastcgi_params; include sessiongate/fastcgi.conf;"
          "fastcgi_param SCRIPT_FILENAME @DIR@/cgi/echo.cgi; fastcgi_pass @FCGIWRAP@;"};
  Site site(Frontend::kNginx,
            {.gate = {.tables = "[app.blog]\nallow = '*'\npublic = true"},
             .web = {.locations = {{"/private/", "wiki", Backend::kNone, stock_first},
                                   {"/blog/", "blog", Backend::kNone, stock_first}}}});
  const std::string cookie = site.gate.create_session("ann");
  for (const auto& [path, app] : Fields{{"/private/", "wiki"}, {"/blog/", "blog"}}) {
    BOOST_TEST(site.get(path, cookie).parse_echo().get_header_values("REMOTE_USER").back() ==
               "ann");
    const std::string token =
        split_lines(site.gate.run_command_checked({"token", "create", "ann", "--app", app})).at(0);
    for (const std::string& password : Lines{"", "x", token}) {
      for (const std::string& sent_cookie : Lines{"", cookie}) {
        const Response response =
            site.get(path, sent_cookie, {make_basic_auth_header(kSpoofed, password)});
        BOOST_TEST(!response.body_contains(kSpoofed),
                   path << ' ' << password << ' ' << sent_cookie);
      }
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
