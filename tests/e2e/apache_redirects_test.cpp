// Internal redirects and subrequests. Each app that a request passes through is authorized once,
// and the decision for one app does not apply to another.

#include "tests/support/fake_gate.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

constexpr const char* kRoutes = R"(
<Directory @DIR@/www>
  Options +ExecCGI +Includes +Indexes
  AddHandler cgi-script .cgi
  AddOutputFilter INCLUDES .shtml
  DirectoryIndex index.cgi
</Directory>
<Directory @DIR@/www/files>
  RewriteEngine On
  RewriteRule ^pretty$ prettier [L]
  RewriteRule ^prettier$ index.cgi [L]
  RewriteRule ^to-admin$ /admin/index.cgi [L]
  RewriteRule ^to-inner$ inner/index.cgi [L]
  RewriteRule ^to-open$ /open/index.cgi [L]
  ErrorDocument 404 /files/index.cgi
</Directory>
<LocationMatch ^/files/to->
  Use SessionGateHeader X-Groups SG_GROUPS
</LocationMatch>
<Location /files/fallback/>
  FallbackResource /files/index.cgi
</Location>
<Location /files/borrowed/>
  FallbackResource /admin/index.cgi
</Location>
)";

// Apache with kRoutes, and a fake gate that denies the user "non-admin" the app "admin".
struct RedirectSite {
  explicit RedirectSite(Frontend frontend) : web(frontend, gate.get_address(), make_web_config()) {}

  static WebConfig make_web_config() {
    const std::string echo = read_file(get_build_path("tests/echo.cgi"));
    return {.locations = {{"/admin/", "admin", Backend::kStatic},
                          {"/files/inner/", "admin", Backend::kStatic}},
            .host = {.apache = kRoutes},
            .files = {{"www/files/index.cgi", echo},
                      {"www/files/inner/index.cgi", echo},
                      {"www/admin/index.cgi", echo},
                      {"www/open/index.cgi", echo},
                      {"www/files/list/a.html", "a"},
                      {"www/files/list/b.html", "b"},
                      {"www/files/local.cgi", "#!/bin/sh\nprintf 'Location: /files/\\n\\n'\n"},
                      {"www/files/own.shtml", R"(<!--#include virtual="/files/index.cgi" -->)"},
                      {"www/files/other.shtml", R"(<!--#include virtual="/admin/index.html" -->)"}},
            .apache_modules = {"autoindex", "include", "rewrite"}};
  }

  [[nodiscard]] Response get(const std::string& path, const std::string& user = "ann") const {
    return send_http_request(
        {.url = web.get_url(path), .headers = {"Cookie: sessiongate=" + user}});
  }

  FakeGate gate{[](const Message& request) {
    return request.get_header("SG_APP") == "admin" &&
                   contains(request.get_header("HTTP_COOKIE"), "non-admin")
               ? "Status: 403 Forbidden\r\n\r\nNot for you."
               : FakeGate::allow_cookie_user(request);
  }};
  WebServer web;
};

void expect_identity_for_app(const Response& response, const std::string& app) {
  const Message app_request = response.parse_echo();
  BOOST_TEST(app_request.get_header("REMOTE_USER") == "ann");
  BOOST_TEST(app_request.get_header("HTTP_REMOTE_USER") == "ann");
  BOOST_TEST(app_request.get_header("HTTP_REMOTE_GROUPS") == app);
  BOOST_TEST(!response.body_contains("sessiongate=ann"));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(apache_redirects)

ON_APACHE(internal_redirects_within_app_are_authorized_once) {
  RedirectSite site(frontend);
  for (const char* path :
       {"/files/", "/files/index.cgi/files/more", "/files/pretty", "/files/fallback/x",
        "/files/missing", "/files/local.cgi", "/files/own.shtml"}) {
    BOOST_TEST_CONTEXT(path) {
      expect_identity_for_app(site.get(path), "wiki");
      BOOST_TEST(site.gate.take_requested_apps() == "wiki");
    }
  }
  BOOST_TEST(site.get("/files/list/").body_contains("b.html"));
  BOOST_TEST(site.gate.take_requested_apps() == "wiki");
}

ON_APACHE(redirect_to_other_app_is_authorized_for_that_app) {
  RedirectSite site(frontend);
  for (const char* path : {"/files/to-admin", "/files/to-inner"}) {
    BOOST_TEST_CONTEXT(path) {
      expect_identity_for_app(site.get(path), "admin");
      BOOST_TEST(site.gate.take_requested_apps() == "wiki admin");
      BOOST_TEST(site.get(path, "non-admin").status == 403);
      BOOST_TEST(site.gate.take_requested_apps() == "wiki admin");
    }
  }
}

ON_APACHE(redirect_drops_identity_headers_of_first_app) {
  const Message app_request = RedirectSite(frontend).get("/files/to-admin").parse_echo();
  BOOST_TEST(app_request.get_header("REMOTE_USER") == "ann");
  BOOST_TEST(app_request.get_header("HTTP_X_GROUPS") == "");
}

ON_APACHE(subrequest_does_not_inherit_parent_decision) {
  const RedirectSite site(frontend);
  BOOST_TEST(!site.get("/files/other.shtml", "non-admin").body_contains(kStaticPage));
  BOOST_TEST(!site.get("/files/borrowed/x", "non-admin").body_contains("GATEWAY_INTERFACE"));
  if (frontend == Frontend::kApacheModule) {
    BOOST_TEST(site.get("/files/other.shtml").body_contains(kStaticPage));
    expect_identity_for_app(site.get("/files/borrowed/x"), "admin");
  }
}

ON_APACHE(redirect_to_unprotected_script_keeps_cookie_stripped) {
  const Response response = RedirectSite(frontend).get("/files/to-open");
  BOOST_TEST(response.status == 200);
  BOOST_TEST(!response.body_contains("sessiongate=ann"));
}

ON_APACHE(gate_pages_are_served_with_app_at_root) {
  const FakeGate gate([](const Message& request) {
    return request.get_header("SG_APP").empty()
               ? "Status: 200 OK\r\nContent-Type: text/plain\r\n\r\n" +
                     request.get_header("REQUEST_URI")
               : FakeGate::allow_cookie_user(request);
  });
  const WebServer web(frontend, gate.get_address(), {.locations = {{"/", "wiki"}}});
  BOOST_TEST(send_http_request({.url = web.get_url("/_gate/login?next=%2F")}).body ==
             "/_gate/login?next=%2F");
  for (const char* path : {"/", "/_gate", "/_gate/../x", "/_gate/%2e%2e/x", "/x/_gate/login"}) {
    BOOST_TEST(send_http_request({.url = web.get_url(path)}).status == 401, path);
  }
  BOOST_TEST(web.get_app().get_request_count() == 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
