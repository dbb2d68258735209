// Each test breaks the web server configuration of a PHP site with WordPress's layout, applies the
// remedy that doctor prints, and asserts that the site is then protected and still works.

#include <fmt/core.h>

#include "tests/e2e/doctor.h"
#include "tests/support/php.h"

namespace sessiongate::test {
namespace {

constexpr const char* kNginxSite = R"(
fastcgi_cache_path @DIR@/checks keys_zone=checks:1m;
proxy_cache_path @DIR@/pages keys_zone=pages:1m;
upstream unreachable { server unix:@DIR@/missing.sock; }
server {
  listen @FRONT@;
  location / { proxy_set_header Host $http_host; proxy_pass http://@ORIGIN@; }
}
server {
  listen @ORIGIN@;
  root @DIR@/www;
  index index.php;
  include sessiongate/server.conf;
  location / {
    set $sessiongate_app wiki; include sessiongate/static.conf;
    try_files $uri $uri/ /index.php?$args;
  }
  location ~ \.php$ {
    set $sessiongate_app wiki; include sessiongate/php.conf;
    fastcgi_pass unix:@PHP@;
  }
})";

constexpr const char* kApacheSite = R"(
Listen @FRONT@
<VirtualHost @FRONT@>
  Use SessionGate
  DirectoryIndex index.php
  <Location />
    Use SessionGateApp wiki
  </Location>
  <FilesMatch "\.php$">
    SetHandler "proxy:unix:@PHP@|fcgi://php"
  </FilesMatch>
</VirtualHost>)";

constexpr const char* kDatabasePassword = "database-password";

constexpr const char* kProtectFiles = "set $sessiongate_app wiki; include sessiongate/static.conf;";
constexpr const char* kProtectPhp = "set $sessiongate_app wiki; include sessiongate/php.conf;";
constexpr const char* kStockPhp = "include snippets/fastcgi-php.conf;";
constexpr const char* kServerConf = "include sessiongate/server.conf;";
constexpr const char* kProtectOnApache = "Use SessionGateApp wiki";

struct Fault {
  Fields edits;        // Replacements that turn the working configuration into the faulty one.
  std::string code;    // Of the problem that doctor must report.
  std::string advice;  // Part of that problem's remedy.
  // Replacements in the faulty configuration that follow `advice`. If empty, following `advice`
  // means reverting `edits`.
  Fields remedy = {};
  std::string path = "/";
};

// Returns the remedy that `run` printed for the finding `code`.
std::string get_remedy(const ProcessResult& run, const std::string& code) {
  const auto finding = run.output.find(fmt::format(R"("code": "{}")", code));
  const auto start = run.output.find(R"("cure")", finding);
  if (start == std::string::npos) return {};
  return run.output.substr(start, run.output.find('\n', start) - start);
}

class PhpSite {
 public:
  explicit PhpSite(Frontend frontend) : front_(frontend) { gate_.start(); }

  void expect_remedy_works(const Fault& fault) {
    BOOST_TEST_INFO_SCOPE(fault.code << ": " << fault.advice);
    {
      const auto server = start_server(fault.edits);
      const ProcessResult run = run_doctor(gate_, get_url(fault.path), {"--user", "ann"});
      expect_problem(run, fault.code);
      BOOST_TEST(contains(get_remedy(run, fault.code), fault.advice), run.output);
    }
    // Every fault without a remedy of its own reverts to the same configuration.
    if (fault.remedy.empty() && std::exchange(original_verified_, true)) return;
    Fields edits = fault.remedy;
    if (!edits.empty()) edits.insert(edits.begin(), fault.edits.begin(), fault.edits.end());
    const auto server = start_server(edits);
    expect_protected_and_working(fault.path);
  }

 private:
  [[nodiscard]] std::string get_url(const std::string& path) const {
    return "http://" + front_address_ + path;
  }

  std::unique_ptr<WebServer> start_server(const Fields& edits) const {
    std::string config = front_ == Frontend::kNginx ? kNginxSite : kApacheSite;
    for (const auto& [old_text, new_text] : edits) {
      BOOST_TEST_REQUIRE(contains(config, old_text), old_text);
      config = replace_all(config, old_text, new_text);
    }
    for (const auto& [name, value] : Fields{{"@FRONT@", front_address_},
                                            {"@ORIGIN@", origin_address_},
                                            {"@PHP@", php_.get_socket_path()}}) {
      config = replace_all(config, name, value);
    }
    const std::string script = R"(<?php foreach ($_SERVER as $k => $v) echo "$k: $v\n";)";
    auto server = std::make_unique<WebServer>(
        front_, GateAddress{gate_.get_socket_path(), gate_.get_tcp_address()},
        WebConfig{
            .global = {config, config},
            .files = {
                {"www/index.php", script},
                {"www/blog/index.php", script},
                {"www/wp-config.php", fmt::format("<?php $secret = '{}';", kDatabasePassword)},
                {"fastcgi.conf", read_file("/etc/nginx/fastcgi.conf")},
                {"snippets/fastcgi-php.conf", read_file("/etc/nginx/snippets/fastcgi-php.conf")}}});
    server->get_process().wait_until_ready([this] { return accepts_connections(front_address_); });
    return server;
  }

  void expect_protected_and_working(const std::string& path) {
    const ProcessResult run = run_doctor(gate_, get_url(path), {"--user", "ann"});
    BOOST_TEST(run.status == 0, run.output);
    BOOST_TEST(has_finding(run, "ok", "side_doors"));

    const Lines headers{"Cookie: " + gate_.create_session("ann")};
    BOOST_TEST(send_http_request({.url = get_url(path), .headers = headers})
                   .parse_echo()
                   .get_header("REMOTE_USER") == "ann");
    const Response config_file =
        send_http_request({.url = get_url("/wp-config.php"), .headers = headers});
    BOOST_TEST(config_file.status == 200);
    BOOST_TEST(!config_file.body_contains(kDatabasePassword));
  }

  Frontend front_;
  bool original_verified_ = false;
  std::string front_address_ = make_loopback_address(allocate_port());
  std::string origin_address_ = make_loopback_address(allocate_port());
  PhpFpm php_;
  Cluster nodes_{1};
  Gate gate_{{.servers = nodes_.get_addresses()}};
};

// Returns the edit that inserts `directives` before `anchor`.
Fields insert_before(const std::string& anchor, const std::string& directives) {
  return {{anchor, directives + '\n' + anchor}};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(doctor_remedies)

BOOST_AUTO_TEST_CASE(nginx_php_locations) {
  PhpSite site(Frontend::kNginx);
  const std::string php_location = R"(location ~ \.php$ {)";
  const std::string root_location = "location / {\n";
  for (const Fault& fault : std::vector<Fault>{
           {{{kProtectPhp, kStockPhp}}, "side_door", "sessiongate/php.conf"},
           // Only /blog/ is protected, and the PHP location serves the whole site.
           {{{kProtectPhp, kStockPhp}, {root_location, "location /blog/ {"}},
            "side_door",
            "start its pattern with `^/blog/.*`",
            insert_before(
                php_location,
                fmt::format(R"(location ~ ^/blog/.*\.php$ {{ {} fastcgi_pass unix:@PHP@; }})",
                            kProtectPhp)),
            "/blog/"},
           {{{root_location, "location ^~ / {"}}, "source_served", "remove `^~`"},
           {{{root_location, "location ^~ / {"}},
            "source_served",
            "nest the PHP location",
            insert_before("try_files", fmt::format("{} {} fastcgi_pass unix:@PHP@; }}",
                                                   php_location, kProtectPhp))},
           {{{kProtectFiles, ""}, {kProtectPhp, kStockPhp}}, "not_protected", "each location"},
           {{{"include sessiongate/php.conf;",
              std::string("include sessiongate/parts/check.conf;") + kStockPhp}},
            "forged_identity",
            "php.conf"},
           {{{"include sessiongate/php.conf;",
              std::string("include sessiongate/parts/check.conf;") + kStockPhp}},
            "cookie_leaks",
            "php.conf"}}) {
    site.expect_remedy_works(fault);
  }
}

BOOST_AUTO_TEST_CASE(nginx_authorization_routing) {
  PhpSite site(Frontend::kNginx);
  const std::string rewrite = "if (!-e $request_filename) { rewrite ^ /index.php last; }";
  const Fields intercept_check =
      insert_before(kServerConf, "if ($uri = /_gate/check) { return 204; }");
  const std::string custom_check = R"(
      location = /check {
        internal; include sessiongate/parts/gate.conf;
        fastcgi_param SG_CHECK nginx; fastcgi_param SG_APP wiki; fastcgi_pass_request_body off;
        recursive_error_pages on; error_page 401 = /open;
      }
      location = /open { return 204; })";
  for (const Fault& fault : std::vector<Fault>{
           {intercept_check, "check_routed_to_app", "above any rewrite"},
           {intercept_check, "check_fails", "a rewrite above"},
           {insert_before(kServerConf, rewrite),
            "no_gate_pages",
            "no rewrite",
            {{rewrite, ""},
             {kServerConf,
              kServerConf + std::string("if ($uri ~ ^/_gate/) { break; }") + rewrite}}},
           {{{"_app wiki", "_app wikki"}}, "no_login_offered", "the name of an [app.NAME]"},
           {insert_before("try_files", "deny all;"), "no_login_offered", "`deny`"},
           {insert_before("try_files", "return 200;"), "not_protected", "`return`"},
           {{{kProtectFiles, "auth_request /check; error_page 401 = /open;"},
             {kServerConf, kServerConf + custom_check}},
            "refusal_overruled",
            "shipped snippets"},
           {insert_before("try_files", "if ($http_x_real_ip = 127.0.0.1) { return 200; }"),
            "forged_admission", "no request header"}}) {
    site.expect_remedy_works(fault);
  }
}

BOOST_AUTO_TEST_CASE(nginx_load_balancer) {
  PhpSite site(Frontend::kNginx);
  const std::string pass = "proxy_pass";
  const std::string cache =
      "proxy_cache pages; proxy_cache_valid 200 1m; proxy_ignore_headers Cache-Control Expires;";
  for (const Fault& fault : std::vector<Fault>{
           {{{"proxy_set_header Host $http_host;", ""}},
            "host_changed",
            "Host header on unchanged"},
           {insert_before(pass, "proxy_hide_header Set-Cookie;"), "cookie_dropped", "Set-Cookie"},
           {insert_before(pass, "proxy_set_header Cookie '';"), "session_refused", "Cookie header"},
           {insert_before(pass, cache), "admission_cached", "from the cache"},
           {{{"http://@ORIGIN@", "http://unreachable"}}, "gate_down", "name the socket"}}) {
    site.expect_remedy_works(fault);
  }
}

ON_APACHE(apache_php_site) {
  PhpSite site(frontend);
  const std::string handler = R"(SetHandler "proxy:unix:@PHP@|fcgi://php")";
  for (const Fault& fault : std::vector<Fault>{
           {{{handler, ""}}, "source_served", "SetHandler"},
           {{{kProtectOnApache, ""}}, "not_protected", "Use SessionGateApp NAME"},
           {{{"Use SessionGate\n", ""}}, "no_gate_pages", "`Use SessionGate`"},
           {{{kProtectOnApache,
              fmt::format("<If \"%{{REQUEST_METHOD}} == 'GET'\">\n{}\n</If>", kProtectOnApache)}},
            "side_door",
            "<If>"},
           {{{"<Location />", "<Location /index.php>"},
             {"DirectoryIndex index.php", "DirectoryIndex /blog/index.php"}},
            "index_open",
            "directory",
            {},
            "/index.php"}}) {
    site.expect_remedy_works(fault);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
