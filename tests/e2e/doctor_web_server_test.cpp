#include "tests/e2e/doctor.h"

namespace sessiongate::test {
namespace {

Location make_nginx_location(const std::string& path, const std::string& lines) {
  return {path, "", Backend::kNone, {.nginx = lines}};
}

// Returns an auth_request endpoint written without the snippets, and a location that uses it.
std::string make_custom_check(const std::string& name, const std::string& lines) {
  return fmt::format(R"(
    location = /check-{0} {{
      internal;
      fastcgi_pass sessiongate;
      fastcgi_keep_conn on;
      fastcgi_intercept_errors on;
      fastcgi_pass_request_headers off;
      fastcgi_param REQUEST_METHOD $request_method;
      fastcgi_param REQUEST_URI $request_uri;
      fastcgi_param HTTP_COOKIE $http_cookie;
      fastcgi_param HTTP_ACCEPT $http_accept;
      fastcgi_param SG_CHECK nginx;
      fastcgi_param SG_APP wiki;
      fastcgi_pass_request_body off;
      {1}
    }}
    location /{0}/ {{
      auth_request /check-{0};
      auth_request_set $sessiongate_refusal $upstream_http_sg_refusal;
      error_page 401 = @sessiongate_refusal;
      proxy_pass @APP@;
    }})",
                     name, lines);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(doctor_on_broken_nginx)

BOOST_AUTO_TEST_CASE(reports_each_access_control_bypass) {
  const std::string guard = "set $sessiongate_app wiki; include sessiongate/proxy.conf;";
  const std::string host =
      make_custom_check("overruled", "error_page 401 = /open/;") +
      make_custom_check("down", "error_page 502 503 504 = /open/;") +
      make_custom_check("cached", R"(fastcgi_cache checks; fastcgi_cache_key $request_uri;
                                                  fastcgi_cache_valid 204 1m;)") +
      R"(location ~ ^/scripts/.*\.php$ { proxy_pass @APP@; })";
  Site site(
      Frontend::kNginx,
      {.web = {
           .locations =
               {
                   {"/open/", ""},
                   {"/scripts/", "wiki"},
                   {"/misnamed/", "wikki"},
                   make_nginx_location("/typo/", "auth_request /open/check; proxy_pass @APP@;"),
                   make_nginx_location("/early/", guard + "return 200 secret;"),
                   make_nginx_location("/rewritten/", guard + "rewrite ^ /open/ last;"),
                   make_nginx_location("/any/",
                                       "satisfy any; allow 127.0.0.0/8; auth_request /_gate/check; "
                                       "proxy_pass @APP@;"),
                   make_nginx_location(
                       "/trusting/",
                       "if ($http_x_forwarded_for = 127.0.0.1) { rewrite ^ /open/ last; }" + guard),
               },
           .global = {.nginx = "fastcgi_cache_path @DIR@/cache keys_zone=checks:1m;"},
           .host = {.nginx = host}}});
  for (const char* path : {"/open/", "/typo/", "/early/", "/rewritten/", "/any/"}) {
    expect_problem(run_doctor(site, path), "not_protected",
                   "The gate receives no authorization request");
  }
  expect_problem(run_doctor(site, "/scripts/"), "side_door", "skipped for names ending in .php.");
  expect_problem(run_doctor(site, "/misnamed/"), "no_login_offered", "unknown_app");
  expect_problem(run_doctor(site, "/trusting/"), "forged_admission");
  expect_problem(run_doctor(site, "/overruled/"), "refusal_overruled");
  expect_problem(run_doctor(site, "/cached/"), "admission_cached");

  site.gate.stop();
  const ProcessResult down = run_doctor(site, "/down/");
  expect_problem(down, "gate_down");
  expect_problem(down, "not_protected", "error_page");
  expect_problem(run_doctor(site, "/wiki/"), "check_fails");
}

BOOST_AUTO_TEST_CASE(follows_no_redirect) {
  const WebApp redirect_target;
  const Site site(Frontend::kNginx,
                  {.web = {.locations = {make_nginx_location(
                               "/away/", "return 302 " + redirect_target.get_url() + ";")}}});
  expect_problem(run_doctor(site, "/away/"), "not_protected");
  BOOST_TEST(redirect_target.get_request_count() == 0);
}

BOOST_AUTO_TEST_CASE(reports_authorization_request_routed_to_app) {
  const int port = allocate_port();
  const std::string without_server_conf = fmt::format(
      R"(server {{ listen {};
           location / {{ auth_request /_gate/check; proxy_pass @APP@; }}
         }})",
      make_loopback_address(port));
  const Site site(Frontend::kNginx, {.web = {.global = {.nginx = without_server_conf}}});
  expect_problem(run_doctor(site.gate, "http://" + make_loopback_address(port)),
                 "check_routed_to_app", "server.conf");
}

BOOST_AUTO_TEST_CASE(reports_each_spoofable_identity_header) {
  const auto make_protected_directives = [](const std::string& app, const std::string& lines) {
    return "set $sessiongate_app " + app + "; include sessiongate/parts/check.conf;" + lines;
  };
  const std::string cgi =
      "include fastcgi_params; fastcgi_param REMOTE_USER $sessiongate_user;"
      "fastcgi_param SCRIPT_FILENAME @DIR@/cgi/echo.cgi; fastcgi_pass @FCGIWRAP@;";
  const std::string host = "underscores_in_headers on;" +
                           replace_all(make_custom_check("basic", ""), "proxy_pass @APP@;", cgi);
  const Site site(
      Frontend::kNginx,
      {.gate = {.tables = "[app.blog]\nallow = [\"*\"]\npublic = true"},
       .web = {.locations =
                   {make_nginx_location(
                        "/socket/",
                        make_protected_directives(
                            "wiki", "proxy_set_header Upgrade $http_upgrade; proxy_pass @APP@;")),
                    make_nginx_location(
                        "/underscore/",
                        make_protected_directives(
                            "wiki",
                            "proxy_set_header Remote-User $sessiongate_user; proxy_pass @APP@;")),
                    make_nginx_location("/params/", make_protected_directives("wiki", cgi)),
                    make_nginx_location("/leaky-blog/",
                                        make_protected_directives("blog", "proxy_pass @APP@;")),
                    {"/blog/", "blog"}},
               .host = {.nginx = host}}});
  const ProcessResult socket = run_doctor(site, "/socket/");
  expect_problem(socket, "forged_identity", "forge: Remote-User,");
  expect_problem(socket, "cookie_leaks");
  expect_problem(run_doctor(site, "/underscore/"), "forged_identity", "forge: Remote_User,");
  expect_problem(run_doctor(site, "/params/"), "forged_identity", "Remote-Groups");
  expect_problem(run_doctor(site, "/basic/"), "forged_identity", "Basic header");
  expect_problem(run_doctor(site.gate, site.get_url("/leaky-blog/")), "forged_identity",
                 "an anonymous client");

  const ProcessResult correct_site = run_doctor(site, "/blog/");
  BOOST_TEST(correct_site.status == 0, correct_site.output);
  BOOST_TEST(has_finding(correct_site, "warning", "public"));
}

BOOST_AUTO_TEST_CASE(reports_missing_keepalive) {
  const Site site(Frontend::kNginx, {.web = {.host = {.nginx = make_custom_check("plain", "")}}});
  BOOST_TEST(has_finding(run_doctor(site, "/plain/"), "warning", "connections_not_kept"));
}

BOOST_AUTO_TEST_CASE(reports_cookie_that_browsers_reject) {
  const Site no_tls(Frontend::kNginx, {.gate = {.cookie = ""}});
  expect_problem(run_doctor(no_tls, "/wiki/"), "cookie_dropped", "no TLS");
  const Directives hide_set_cookie{.nginx = R"(location = /_gate/login {
      include sessiongate/parts/page.conf; fastcgi_hide_header Set-Cookie; })"};
  const Site hidden(Frontend::kNginx, {.web = {.host = hide_set_cookie}});
  expect_problem(run_doctor(hidden, "/wiki/"), "cookie_dropped", "sets no cookie");

  Site tls(Frontend::kNginx, {.gate = {.cookie = ""}, .web = {.tls = true}});
  expect_problem(run_doctor(tls, "/wiki/"), "no_reply", "--ca-file");
  const ProcessResult trusted = run_doctor(
      tls.gate, tls.get_url("/wiki/"), {"--ca-file", tls.web.get_directory().get_path("tls.crt")});
  BOOST_TEST(trusted.status == 0, trusted.output);
}

BOOST_AUTO_TEST_CASE(reports_load_balancer_that_rewrites_host_or_cookie) {
  const Site site(Frontend::kNginx);
  const std::string balancer_config = fmt::format(
      "server {{ listen {{}}; location / {{ proxy_pass http://{}; proxy_cookie_path / /app; }} }}",
      make_loopback_address(site.web.get_port()));
  const std::string address = make_loopback_address(allocate_port());
  const WebServer balancer(Frontend::kNginx,
                           {site.gate.get_socket_path(), site.gate.get_tcp_address()},
                           {.global = {.nginx = replace_all(balancer_config, "{}", address)}});
  const ProcessResult run = run_doctor(site.gate, "http://" + address + "/wiki/");
  expect_problem(run, "host_changed");
  expect_problem(run, "cookie_dropped", "Path");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(doctor_on_broken_apache)

BOOST_AUTO_TEST_CASE(reports_faults_in_config_without_macros) {
  const std::string authn_directives = R"(
      AuthnzFcgiCheckAuthnProvider sessiongate Authoritative On RequireBasicAuth Off UserExpr "%{reqenv:SG_USER}"
      SetEnvIfExpr true SG_APP=wiki
  )";
  const std::string require = authn_directives + "Require valid-user\n";
  const auto make_location = [](const std::string& path, const std::string& lines) {
    return Location{path, "", Backend::kProxy, {.apache = lines}};
  };
  const Site site(
      Frontend::kApacheStock,
      {.web = {
           .locations =
               {{"/open/", ""},
                make_location("/negative/", authn_directives +
                                                "Require expr \"reqenv('SG_GROUPS') !~ /banned/\""),
                make_location("/either/", require + "Require ip 127.0.0.1"),
                make_location("/limited/",
                              authn_directives + "<Limit GET>\nRequire valid-user\n</Limit>"),
                make_location("/headers/",
                              require + "RequestHeader set Remote-User %{SG_USER}e env=SG_USER"),
                make_location("/lenient/",
                              replace_all(require, "Authoritative On", "Authoritative Off")),
                {"/stripped/",
                 "",
                 Backend::kNone,
                 {.apache =
                      require +
                      "RequestHeader unset Cookie\nRewriteEngine On\nRewriteRule ^ /headers/"}},
                {"/admin/index.html", "", Backend::kNone, {.apache = require}},
                {"/admin/",
                 "",
                 Backend::kNone,
                 {.apache = "Options FollowSymLinks\nRewriteEngine On\nRewriteRule /$ /open/"}}},
           .files = {{"www/admin/index.html", kStaticPage}}}});
  for (const char* path : {"/open/", "/negative/", "/either/"}) {
    expect_problem(run_doctor(site, path), "not_protected");
  }
  expect_problem(run_doctor(site, "/limited/"), "side_door", "POST");
  const ProcessResult headers = run_doctor(site, "/headers/");
  expect_problem(headers, "forged_identity", "forge: Remote_User, Remote-Groups");
  expect_problem(headers, "identity_removed");
  expect_problem(run_doctor(site, "/lenient/"), "check_fails");
  expect_problem(run_doctor(site, "/stripped/"), "session_refused");
  expect_problem(run_doctor(site, "/admin/index.html"), "index_open");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
