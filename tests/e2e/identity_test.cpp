#include "tests/support/browser.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

// Identity headers that a client may spoof.
const Lines kSpoofedHeaders{
    "Remote-User: admin", "REMOTE-USER: admin",   "remote_user: admin",
    "Remote.User: admin", "Remote-Groups: admin", "Remote_Groups: admin",
    "Remote-Name: admin", "Remote-Email: admin",  "Remote-Assertion: admin"};

// Spoofed copies of the headers and variables that the web server and the gate exchange.
const Lines kInternalHeaders{
    "SG-User: ann",           "SG_USER: ann",          "SG-App: wiki",
    "SG_APP: wiki",           "Variable-SG_USER: ann", "REDIRECT_SG_USER: ann",
    "SG_USER_FOR_staff: ann", "SG-Check: nginx",       "SG-Start: user=ann"};

const Directives kAllowUnderscores{.nginx = "underscores_in_headers on;"};
const Directives kStockParams{.nginx = "include fastcgi_params;"};

}  // namespace

BOOST_AUTO_TEST_SUITE(identity)

ON_EVERY_FRONTEND(apps_get_name_groups_and_email_in_utf8) {
  Site site(frontend);
  site.gate.add_account("zoë", {"--name", "Zoë Тест, <b>", "--email", "zoe@example.test", "--group",
                                "crew", "--group", "staff"});
  const std::string cookie = site.log_in("zoë");

  const Message proxied = site.get("/staff/", cookie).parse_echo();
  BOOST_TEST(proxied.get_header("Remote-User") == "zoë");
  BOOST_TEST(proxied.get_header("Remote-Name") == "Zoë Тест, <b>");
  BOOST_TEST(proxied.get_header("Remote-Email") == "zoe@example.test");
  BOOST_TEST(proxied.get_header("Remote-Groups") == "crew,staff");

  const Message cgi = site.get("/cgi/more/path?query", cookie).parse_echo();
  BOOST_TEST(cgi.get_header("REMOTE_USER") == "zoë");
  BOOST_TEST(cgi.get_header("HTTP_REMOTE_NAME") == "Zoë Тест, <b>");
  BOOST_TEST(cgi.get_header("HTTP_REMOTE_EMAIL") == "zoe@example.test");
  BOOST_TEST(cgi.get_header("HTTP_REMOTE_GROUPS") == "crew,staff");

  for (const auto& [name, value] : site.get("/files/", cookie).headers) {
    BOOST_TEST(!contains(value, "zoë"), name << " tells the client what is meant for apps");
  }
}

ON_EVERY_FRONTEND(special_characters_in_name_inject_no_html_or_group) {
  Site site(frontend);
  const std::string name = "<b>dee,staff";
  site.gate.get_directory().write("users.htpasswd", make_htpasswd_line(name));
  const std::string cookie = site.log_in(name);

  const Message echoed = site.get("/wiki/", cookie).parse_echo();
  BOOST_TEST(echoed.get_header("Remote-User") == name);
  BOOST_TEST(echoed.get_header("Remote-Groups") == "");
  BOOST_TEST(site.get("/staff/", cookie).status == 403);
  for (const char* path : {"/_gate/account", "/_gate/login", "/_gate/logout", "/staff/"}) {
    const Response page = site.get(path, cookie, {kAcceptHtml});
    BOOST_TEST(page.body_contains("&lt;b&gt;dee,staff"), path);
    BOOST_TEST(!page.body_contains("<b>"), path);
  }
  site.gate.add_account("zoe", {"--name", "Zoë Тест <b>"});
  const Response account =
      site.get("/_gate/account", site.gate.create_session("zoe"), {kAcceptHtml});
  BOOST_TEST(account.body_contains("Zoë Тест &lt;b&gt;"));
}

ON_EVERY_FRONTEND(app_allows_only_listed_users_and_groups) {
  const Site site(frontend,
                  {.gate = {.tables = "[app.desk]\nallow = [\"@ops\", \"bob\"]"},
                   .web = {.locations = {{"/desk/", "desk"}, {"/wiki/inner/", "staff"}}}});
  const std::string ann = site.log_in("ann");
  const std::string bob = site.log_in("bob");
  const std::string cy = site.log_in("cy");
  BOOST_TEST(site.get("/staff/", ann).status == 200);
  BOOST_TEST(site.get("/staff/", cy).status == 200);
  BOOST_TEST(site.get("/desk/", ann).status == 200);
  BOOST_TEST(site.get("/desk/", bob).status == 200);
  BOOST_TEST(site.get("/wiki/", bob).status == 200);

  const int request_count = site.web.get_app().get_request_count();
  BOOST_TEST(site.get("/desk/", cy).status == 403);
  BOOST_TEST(site.get("/staff/", bob, {kAcceptHtml}).status == 403);
  for (const char* path : {"/staff/", "/wiki/inner/", "/wiki/../staff/", "/wiki/%2e%2e/staff/",
                           "//staff/", "/%73taff/", "/_gate/../staff/", "/wiki//inner/"}) {
    BOOST_TEST(site.get(path, bob).status == 403, path << " is not refused");
  }
  BOOST_TEST(site.web.get_app().get_request_count() == request_count);
}

ON_EVERY_FRONTEND(spoofed_headers_are_stripped) {
  const Site site(frontend, {.web = {.global = kAllowUnderscores}});
  const std::string cookie = site.log_in("bob");
  for (const auto& [path, user] : Fields{{"/wiki/", "Remote-User"}, {"/cgi/", "REMOTE_USER"}}) {
    BOOST_TEST_INFO_SCOPE(path);
    const Response echoed = site.get(path, cookie, kSpoofedHeaders);
    BOOST_TEST(echoed.parse_echo().get_header(user) == "bob");
    BOOST_TEST(!echoed.body_contains("admin\n"), echoed.body);
    BOOST_TEST(site.get(path, "", kSpoofedHeaders).status == 401);
    BOOST_TEST(site.get(path, cookie, {"Connection: Remote-User"}).parse_echo().get_header(user) ==
               "bob");
  }
}

ON_NGINX_AND_MODULE(spoofed_headers_are_stripped_with_optional_login) {
  const Site site(frontend,
                  {.gate = {.tables = "[app.open]\nallow = [\"*\"]\npublic = true"},
                   .web = {.locations = {{"/open/", "open"}, {"/open-cgi/", "open", Backend::kCgi}},
                           .global = kAllowUnderscores}});
  for (const char* path : {"/open/", "/open-cgi/"}) {
    BOOST_TEST_INFO_SCOPE(path);
    const Response echoed = site.get(path, "", kSpoofedHeaders);
    BOOST_TEST(echoed.status == 200);
    BOOST_TEST(!echoed.body_contains("admin\n"), echoed.body);
    BOOST_TEST(site.get(path, "", {make_basic_auth_header("admin", "x")}).status == 401);
  }
}

ON_NGINX_AND_MODULE(optional_login_prevents_impersonation) {
  const Site site(frontend,
                  {.gate = {.tables = "[app.open]\nallow = [\"bob\"]\npublic = true"},
                   .web = {.locations = {{"/open/", "open"},
                                         {"/open-cgi/", "open", Backend::kCgi},
                                         {"/stock/", "open", Backend::kCgi, kStockParams}},
                           .global = kAllowUnderscores}});
  const Fields cookies{{site.log_in("bob"), "bob"}, {site.log_in("cy"), ""}};
  const Fields endpoints{
      {"/open/", "Remote-User"}, {"/open-cgi/", "REMOTE_USER"}, {"/stock/", "REMOTE_USER"}};
  for (const auto& [cookie, user] : cookies) {
    for (const auto& [path, name] : endpoints) {
      BOOST_TEST_INFO_SCOPE(path << " as '" << user << "'");
      for (const Lines& headers : {kSpoofedHeaders, Lines{"Connection: Remote-User"}}) {
        const Response echoed = site.get(path, cookie, headers);
        BOOST_TEST(echoed.status == 200);
        BOOST_TEST(!echoed.body_contains("admin\n"), echoed.body);
        BOOST_TEST(echoed.body_contains(name + ": bob\n") == !user.empty(), echoed.body);
      }
      BOOST_TEST(site.get(path, cookie, {make_basic_auth_header("admin", "x")}).status == 403);
    }
  }
}

ON_EVERY_FRONTEND(client_cannot_spoof_internal_headers) {
  const Site site(frontend, {.web = {.global = kAllowUnderscores}});
  BOOST_TEST(site.get("/staff/", "", kInternalHeaders).status == 401);
  BOOST_TEST(site.get("/staff/", site.log_in("bob"), kInternalHeaders).status == 403);
  for (const char* path : {"/_gate/check", "/_gate/start"}) {
    const Response response = site.get(path, "", kInternalHeaders);
    BOOST_TEST(response.status == 404, path << " answers " << response.status);
    BOOST_TEST(response.get_session_set_cookie() == "");
  }
}

ON_EVERY_FRONTEND(basic_auth_name_cannot_override_session_user) {
  const Site site(frontend,
                  {.web = {.locations = {{"/stock/", "wiki", Backend::kCgi, kStockParams}}}});
  const std::string cookie = site.log_in("bob");
  const Lines authorization_headers{
      make_basic_auth_header("admin", "x"),    make_basic_auth_header("admin", ""),
      "Authorization: basic   YWRtaW46eA==",   "Authorization: Basic YWRtaW46eA",
      "Authorization: Basic YWRtaW46eA==junk", "Authorization: Basic YWRtaW46eB=="};
  for (const char* path : {"/cgi/", "/stock/"}) {
    for (const std::string& authorization_header : authorization_headers) {
      BOOST_TEST(site.get(path, cookie, {authorization_header}).status == 403,
                 path << " takes " << authorization_header);
    }
    BOOST_TEST(!site.get(path, cookie, kSpoofedHeaders).body_contains("admin\n"), path);
    const auto users = site.get(path, cookie, {make_basic_auth_header("bob", "x")})
                           .parse_echo()
                           .get_header_values("REMOTE_USER");
    BOOST_TEST_REQUIRE(!users.empty());
    for (const std::string& user : users) BOOST_TEST(user == "bob");
  }
}

ON_EVERY_FRONTEND(large_upload_reaches_app_unmodified) {
  const Site site(
      frontend,
      {.web = {.locations = {
                   {"/up/", "wiki", Backend::kProxy, {.nginx = "client_max_body_size 6m;"}}}}});
  const std::string cookie = "Cookie: " + site.log_in("ann");
  std::string body;
  while (body.size() < 5'000'000) body += std::to_string(body.size()) + std::string(999, 'x');
  for (const char* method : {"POST", "PUT"}) {
    for (const char* transfer_header :
         {"Expect:", "Expect: 100-continue", "Transfer-Encoding: chunked"}) {
      BOOST_TEST_INFO_SCOPE(method << ", " << transfer_header);
      const Response response = send_http_request({.method = method,
                                                   .url = site.get_url("/up/"),
                                                   .headers = {cookie, transfer_header},
                                                   .body = body});
      BOOST_TEST(response.status == 200);
      BOOST_TEST((response.parse_echo().body == body));
    }
    const Request anonymous_request{.method = method,
                                    .url = site.get_url("/up/"),
                                    .headers = {"Expect: 100-continue"},
                                    .body = body};
    BOOST_TEST(send_http_request(anonymous_request).status == 401);
  }
  BOOST_TEST(site.post("/cgi/", {{"a", "b"}}, "", {cookie}).parse_echo().body == "a=b");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
