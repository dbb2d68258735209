// An app's basic_password goes to the web server alone, not to every process that can open the
// gate's socket.

#include "tests/support/fastcgi.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

SiteConfig get_basic_app_config() {
  return {.gate = {.tables = "[app.site]\nallow = '*'\nbasic_password = 'shared'"},
          .web = {.locations = {{"/site/", "site"}, {"/site-cgi/", "site", Backend::kCgi}}}};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(web_server_secret)

BOOST_AUTO_TEST_CASE(a_local_process_with_a_login_gets_no_basic_password) {
  Site site(Frontend::kNginx, get_basic_app_config());
  Fields parameters = fastcgi::make_authz_parameters("site", site.gate.create_session("ann"));
  for (const char* secret : {"", "guess"}) {
    parameters.emplace_back("SG_SECRET", secret);
    Connection connection(site.gate.get_unix_address());
    connection.send(fastcgi::encode_request(parameters));
    const Response response = fastcgi::read_response(connection);
    BOOST_TEST(response.status == 401);
    BOOST_TEST(response.get_header("SG-Authorization") == "");
  }
}

ON_NGINX_AND_MODULE(the_app_gets_the_password_and_not_the_secret) {
  Site site(frontend, get_basic_app_config());
  const std::string secret =
      split_lines(site.gate.run_command_checked({"key", "web-server-secret"})).at(0);
  const std::string cookie = site.gate.create_session("ann");
  BOOST_TEST("Authorization: " +
                 site.get("/site/", cookie).parse_echo().get_header("Authorization") ==
             make_basic_auth_header("ann", "shared"));
  for (const char* path : {"/site/", "/site-cgi/"}) {
    const Response response = site.get(path, cookie);
    BOOST_TEST(response.status == 200, path);
    BOOST_TEST(!response.body_contains(secret), path);
  }
}

ON_NGINX_AND_MODULE(empty_secret_conf_denies_app_and_logs_remedy) {
  SiteConfig config = get_basic_app_config();
  config.web.files = {{"sessiongate/secret.conf", ""}};
  Site site(frontend, config);
  const std::string cookie = site.gate.create_session("ann");
  const Response response = site.get("/site/", cookie, {kAcceptHtml});
  BOOST_TEST(response.status == 403);
  BOOST_TEST(response.body_contains("secret"));
  BOOST_TEST(wait_until([&] { return contains(site.gate.get_log(), "run sessiongate-setup"); }));
  BOOST_TEST(site.get("/wiki/", cookie).status == 200);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
