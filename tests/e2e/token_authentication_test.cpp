#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

std::string create_token(Site& site, const std::string& user, const std::string& app) {
  return split_lines(site.gate.run_command_checked({"token", "create", user, "--app", app})).at(0);
}

BOOST_AUTO_TEST_SUITE(token_authentication)

ON_EVERY_FRONTEND(token_authorizes_only_its_app_and_is_stripped) {
  Site site(frontend);
  const std::string token = create_token(site, "ann", "wiki");
  for (const std::string& header :
       {make_basic_auth_header("ann", token), "Authorization: Bearer " + token}) {
    BOOST_TEST_CONTEXT(header) {
      const Response proxied = site.get("/wiki/", "", {header});
      BOOST_TEST(proxied.parse_echo().get_header("Remote-User") == "ann");
      BOOST_TEST(proxied.parse_echo().get_header("Remote-Groups").find("staff") !=
                 std::string::npos);
      BOOST_TEST(proxied.parse_echo().get_header("Authorization") == "");
      const Response cgi = site.get("/cgi/", "", {header});
      BOOST_TEST(cgi.parse_echo().get_header("REMOTE_USER") == "ann");
      BOOST_TEST(cgi.parse_echo().get_header("HTTP_AUTHORIZATION") == "");
      BOOST_TEST(site.get("/staff/", "", {header}).status == 401);
    }
  }
  BOOST_TEST(site.get("/wiki/", "", {make_basic_auth_header("bob", token)}).status == 403);
  BOOST_TEST(wait_until([&] { return contains(site.gate.get_log(), "reason=bad_token"); }));
  BOOST_TEST(!contains(site.gate.get_log(), token));
}

ON_EVERY_FRONTEND(only_non_browser_clients_get_basic_challenge) {
  const Site site(frontend);
  for (const char* client :
       {"git/2.39.5", "curl/7.88.1", "DAVx5/4.3", "Mozilla/5.0 Thunderbird/128"}) {
    const Response denial = site.get("/wiki/", "", {std::string("User-Agent: ") + client});
    BOOST_TEST(denial.status == 401);
    BOOST_TEST(denial.get_header("WWW-Authenticate") == R"(Basic realm="wiki", charset="UTF-8")",
               client);
  }
  for (const char* browser_header :
       {"User-Agent: Mozilla/5.0 Firefox/140.0", "Sec-Fetch-Site: same-origin",
        "Referer: http://example.test/wiki/"}) {
    const Response denial = site.get("/wiki/", "", {browser_header});
    BOOST_TEST(denial.status == 401);
    BOOST_TEST(denial.get_header("WWW-Authenticate") == "", browser_header);
  }
}

ON_NGINX_AND_MODULE(app_authorization_header_is_forwarded_unless_it_contains_token) {
  Site site(frontend);
  const std::string cookie = site.gate.create_session("ann");
  const auto get_forwarded_authorization = [&](const std::string& value) {
    return site.get("/wiki/", cookie, {"Authorization: " + value})
        .parse_echo()
        .get_header("Authorization");
  };
  BOOST_TEST(get_forwarded_authorization("Bearer the-apps-own") == "Bearer the-apps-own");
  BOOST_TEST(get_forwarded_authorization("Token " + create_token(site, "ann", "wiki")) == "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
