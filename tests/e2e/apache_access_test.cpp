// Interaction of the macros with other Apache directives, and the request that each kind of app
// receives.

#include "tests/support/php.h"
#include "tests/support/scenario.h"
#include "tests/support/tcp_proxy.h"

namespace sessiongate::test {
namespace {

Location make_protected_location(const std::string& path, const std::string& lines) {
  return {path, "wiki", Backend::kStatic, {.apache = lines}};
}

constexpr const char* kOuterRules = R"(
<Directory @DIR@/www/files/closed>
  Require all denied
</Directory>
<Directory @DIR@/www/files/basic>
  AuthType Basic
  AuthName other
  AuthUserFile @DIR@/other.htpasswd
  Require valid-user
</Directory>
<Directory @DIR@/www/files/own>
  AllowOverride All
</Directory>
)";

constexpr const char* kGrant = "Require all granted\nSatisfy Any\n";

std::string wrap_in_if_block(const std::string& lines) { return "<If true>\n" + lines + "</If>\n"; }

constexpr const char* kEchoPhp = R"(<?php
foreach ($_SERVER as $name => $value) echo "$name: ", json_encode($value), "\n";
echo "\n", json_encode([$_COOKIE, getallheaders(), getenv()]);
)";

}  // namespace

BOOST_AUTO_TEST_SUITE(apache_access)

ON_APACHE(access_requires_both_gate_and_require_directives) {
  const Site site(
      frontend,
      {.web = {.locations =
                   {make_protected_location("/granted/", "Require all granted"),
                    make_protected_location("/near/", "Require ip 127.0.0.0/8"),
                    make_protected_location("/far/", "Require ip 192.0.2.0/24"),
                    make_protected_location("/any/", "Satisfy Any"),
                    make_protected_location("/if/", wrap_in_if_block(kGrant)),
                    make_protected_location("/if-if/", wrap_in_if_block(wrap_in_if_block(kGrant))),
                    make_protected_location("/if-not/", wrap_in_if_block("Require all denied\n")),
                    make_protected_location("/bobs/", "Require user bob"),
                    {"/files/inner/", "", Backend::kStatic, {.apache = "Require all granted"}}},
               .host = {.apache = kOuterRules},
               .files = {{"www/files/closed/index.html", kStaticPage},
                         {"www/files/own/index.html", kStaticPage},
                         {"www/files/own/.htaccess", kGrant + wrap_in_if_block(kGrant)},
                         {"www/files/basic/index.html", kStaticPage},
                         {"other.htpasswd", make_htpasswd_line("eve")}},
               .apache_modules = {"access_compat", "auth_basic", "authn_file"}}});
  const std::string ann = site.log_in("ann");
  for (const char* path :
       {"/granted/", "/near/", "/any/", "/if/", "/if-if/", "/files/inner/", "/files/own/"}) {
    BOOST_TEST(site.get(path).status == 401, path);
    BOOST_TEST(site.get(path, ann).status == 200, path);
  }
  for (const char* path : {"/far/", "/if-not/", "/bobs/", "/files/closed/"}) {
    BOOST_TEST(site.get(path, ann).status == 403, path);
  }
  BOOST_TEST(site.get("/bobs/", site.log_in("bob")).status == 200);

  BOOST_TEST(!site.get("/files/basic/", ann).body_contains(kStaticPage));
  BOOST_TEST(!site.get("/files/basic/", ann, {make_basic_auth_header("ann", "x")})
                  .body_contains(kStaticPage));
  BOOST_TEST(!site.get("/files/basic/", "", {make_basic_auth_header("eve", kPassword)})
                  .body_contains(kStaticPage));
}

ON_APACHE(session_cookies_and_tokens_are_stripped_for_every_handler) {
  const PhpFpm php;
  const std::string handlers =
      "CGIPassAuth On\n<Files fpm.php>\nSetHandler proxy:unix:" + php.get_socket_path() +
      "|fcgi://php\n</Files>\n<Files mod.php>\nSetHandler application/x-httpd-php\n</Files>";
  Site site(frontend,
            {.web = {.global = {.apache = make_mod_php_directive()},
                     .host = {.apache = "<Directory />\n" + handlers + "\n</Directory>"},
                     .files = {{"www/files/fpm.php", kEchoPhp}, {"www/files/mod.php", kEchoPhp}},
                     .apache_mpm = "prefork"}});
  site.gate.add_account("dee");
  const std::string cookie = site.log_in("dee");
  const std::string token =
      split_lines(site.gate.run_command_checked({"token", "create", "dee", "--app", "wiki"})).at(0);
  const std::string basic = make_basic_auth_header("dee", token);
  const std::vector<Lines> header_sets = {
      {"Cookie: " + cookie + "; first=1; __Host-sessiongate-x=hidden",
       "Cookie: __Secure-sessiongate=hidden; last=2"},
      {"Cookie: first=1; last=2", "Authorization: bearer " + token},
      {"Cookie: first=1; last=2", basic}};
  for (const char* path : {"/wiki/", "/cgi/", "/files/fpm.php", "/files/mod.php"}) {
    for (const Lines& headers : header_sets) {
      const Response response = site.get(path, "", headers);
      BOOST_TEST_CONTEXT(path << " " << response.body) {
        BOOST_TEST(response.body_contains("dee"));
        BOOST_TEST(response.body_contains("first=1; last=2"));
        for (const std::string& secret :
             {cookie.substr(cookie.find('=') + 1), token, basic.substr(basic.rfind(' ') + 1),
              std::string("hidden")}) {
          BOOST_TEST(!response.body_contains(secret));
        }
      }
    }
  }
}

ON_APACHE(identity_headers_are_stripped_with_any_separator) {
  const Site site(frontend);
  Lines forged = {"SG_USER: forged", "REDIRECT_SG_USER_FOR_wiki: forged"};
  BOOST_TEST(site.get("/wiki/", "", forged).status == 401);

  forged.clear();
  for (const char separator : std::string_view("-_.!#$%&'*+^`|~")) {
    for (const char* word : {"user", "GROUPS", "Name", "Email", "Assertion"}) {
      forged.push_back(std::string("remote") + separator + word + ": forged");
    }
  }
  const Response response = site.get("/wiki/", site.log_in("bob"), forged);
  BOOST_TEST(response.parse_echo().get_header("Remote-User") == "bob");
  BOOST_TEST(!response.body_contains("forged"), response.body);
}

ON_APACHE(custom_identity_header_is_set_and_cannot_be_spoofed) {
  const Site site(
      frontend,
      {.web = {.locations = {{"/cal/",
                              "wiki",
                              Backend::kProxy,
                              {.apache = "Use SessionGateHeader X-Remote-User SG_USER\n"
                                         "Use SessionGateHeader X-Desk SG_ATTR_desk"}},
                             {"/long/",
                              "wiki",
                              Backend::kProxy,
                              {.apache = "Use SessionGateHeader X-Auth-Request-User SG_USER"}}}}});
  const std::string bob = site.log_in("bob");
  const Response response = site.get(
      "/cal/", bob, {"x-remote-user: forged", "X-Desk: forged", "Connection: X-Remote-User"});
  BOOST_TEST(response.parse_echo().get_header("X-Remote-User") == "bob");
  BOOST_TEST(!response.body_contains("forged"));
  for (const std::string name : {"X_Remote_User", "x-remote_user", "X.Remote-User", "X_Desk"}) {
    BOOST_TEST(!site.get("/cal/", bob, {name + ": forged"}).body_contains("forged"), name);
  }
  BOOST_TEST(site.get("/long/", bob)
                 .body_contains(frontend == Frontend::kApacheModule ? "X-Auth-Request-User: bob"
                                                                    : "Without mod_sessiongate"));
}

ON_APACHE(mod_cache_does_not_serve_protected_page) {
  const Site site(
      frontend,
      {.web = {.global = {.apache = "CacheSocache shmcb\nCacheEnable socache /"},
               .app =
                   [](const Message&) {
                     return Response{
                         Message::parse("Cache-Control: max-age=600\nContent-Length: 3\n\nhis"),
                         200};
                   },
               .apache_modules = {"cache", "cache_socache", "socache_shmcb"}}});
  BOOST_TEST(site.get("/wiki/", site.log_in("bob")).body == "his");
  BOOST_TEST(site.get("/wiki/").status == 401);
}

ON_APACHE(protected_response_has_cache_control_private) {
  const Site site(frontend);
  const std::string bob = site.log_in("bob");
  for (const char* path : {"/wiki/", "/cgi/", "/files/", "/files/index.html"}) {
    BOOST_TEST(site.get(path, bob).get_header("Cache-Control") == "private, no-store", path);
  }
}

ON_APACHE(app_error_keeps_status_500) {
  const Site site(frontend,
                  {.web = {.host = {.apache = "Options +ExecCGI\nAddHandler cgi-script .cgi"},
                           .files = {{"www/files/broken.cgi", "#!/bin/sh\n"}}}});
  BOOST_TEST(site.get("/files/broken.cgi", site.log_in("bob")).status == 500);
}

// Without the module, each authorization request opens a connection.
BOOST_AUTO_TEST_CASE(path_info_matching_protected_url_is_authorized_once) {
  const Memcached node;
  Gate gate({.servers = {node.get_address()}});
  gate.start();
  const std::string address = make_loopback_address(allocate_port());
  const TcpProxy proxy(address, gate.get_unix_address());
  const WebServer apache(Frontend::kApacheStock, {.socket_path = "", .tcp = address},
                         {.host = {.apache = "AcceptPathInfo On"}});
  const Response response =
      send_http_request({.url = apache.get_url("/files/index.html/staff/"),
                         .headers = {"Cookie: " + gate.create_session("bob")}});
  BOOST_TEST(response.body == kStaticPage);
  BOOST_TEST(proxy.get_connection_count() == 1);
}

BOOST_AUTO_TEST_CASE(config_test_reports_missing_module_or_socket) {
  TempDir directory;
  const auto run_config_test = [&](const std::string& lines) {
    const std::string file = directory.write(
        "server.conf",
        "ErrorLog error.log\nLoadModule mpm_event_module "
        "/usr/lib/apache2/modules/mod_mpm_event.so\n" +
            lines + "\nInclude \"" + get_source_path("apache/sessiongate.conf") + "\"\n");
    return run_process({"apache2", "-t", "-d", directory.get_path(), "-f", file}).errors;
  };
  const std::string load_macro = "LoadModule macro_module /usr/lib/apache2/modules/mod_macro.so\n";
  const std::string load_sessiongate =
      "LoadModule sessiongate_module \"" + get_build_path("lib/mod_sessiongate.so") + "\"\n";
  BOOST_TEST(contains(run_config_test(""), "a2enmod macro"));
  BOOST_TEST(contains(run_config_test(load_macro), "a2enmod authnz_fcgi"));
  BOOST_TEST(contains(run_config_test(load_macro + load_sessiongate), "Define SESSIONGATE_SOCKET"));
  BOOST_TEST(contains(
      run_config_test(load_macro + load_sessiongate + "Define SESSIONGATE_SOCKET /run/gate.sock"),
      "Syntax OK"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
