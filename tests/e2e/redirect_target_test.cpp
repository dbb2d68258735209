#include "tests/support/browser.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {

BOOST_AUTO_TEST_SUITE(redirect_targets)

ON_EVERY_FRONTEND(login_redirects_to_exact_original_url) {
  const Site site(frontend);
  const Lines targets{"/wiki/find?q=a%26b&page=2&next=x", "/wiki/a%20b/Zo%C3%AB?x=1+2&y=%2B%25",
                      "/wiki/list?q[]=1|2&r={a}^", "/wiki/?url=https://other.test//x",
                      "/wiki/?" + std::string(4000, 'q')};
  for (const std::string& target : targets) {
    BOOST_TEST_INFO_SCOPE(target.substr(0, 60));
    const Response page = Browser().log_in(site.get_url(target), "ann", kPassword);
    BOOST_TEST(page.status == 200);
    BOOST_TEST(page.url == site.get_url(target));
  }
}

ON_EVERY_FRONTEND(wrong_password_keeps_redirect_target) {
  const Site site(frontend);
  Browser browser;
  const Response retry = browser.log_in(site.get_url("/wiki/find?q=a%26b&page=2"), "ann", "guess");
  BOOST_TEST(retry.status == 401);
  const Response page = browser.submit(retry, {{"username", "ann"}, {"password", kPassword}});
  BOOST_TEST(page.parse_echo().get_header("Request-Uri") == "/wiki/find?q=a%26b&page=2");
}

ON_EVERY_FRONTEND(oversized_redirect_target_loses_its_query) {
  const Site site(frontend);
  const std::string target = "/wiki/long?" + std::string(7000, '&');
  const Response page = Browser().log_in(site.get_url(target), "ann", kPassword);
  BOOST_TEST(page.parse_echo().get_header("Request-Uri") == "/wiki/long");
}

ON_EVERY_FRONTEND(open_redirect_falls_back_to_default_page) {
  const Site site(frontend, {.gate = {.tables = "[login]\ndefault_page = \"/wiki/home\""}});
  const Lines open_redirect_targets{"//other.test",
                                    "/\\other.test",
                                    "\\\\other.test",
                                    "/%09/other.test",
                                    "/\t/other.test",
                                    " //other.test",
                                    "/a/..//other.test",
                                    "/%2f/other.test",
                                    "https://example.test.other.test",
                                    "http://otherexample.test",
                                    "http://example.test:1/",
                                    site.get_url("@other.test/"),
                                    site.get_url("//other.test"),
                                    "http:other.test",
                                    "javascript:alert(1)",
                                    "/wiki/\r\nSet-Cookie: planted=1"};
  for (const std::string& next : open_redirect_targets) {
    BOOST_TEST_INFO_SCOPE(next);
    const Response login =
        site.post("/_gate/login", {{"username", "ann"}, {"password", kPassword}, {"next", next}});
    BOOST_TEST(login.get_header("Location") == "/wiki/home");
    BOOST_TEST(site.post("/_gate/logout", {{"next", next}}).get_header("Location") == "/wiki/home");
    const Response form =
        site.get("/_gate/login?next=" + url_encode(next), login.get_session_cookie());
    BOOST_TEST(form.status == 200);
    BOOST_TEST(form.body_contains(R"(name="next" value="/wiki/home")"));
  }
  const std::string same_origin_url = site.get_url("/wiki/own");
  BOOST_TEST(site.post("/_gate/logout", {{"next", same_origin_url}}).get_header("Location") ==
             same_origin_url);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
