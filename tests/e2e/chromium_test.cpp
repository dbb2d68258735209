#include "tests/support/chromium.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {

BOOST_AUTO_TEST_SUITE(real_browser)

BOOST_AUTO_TEST_CASE(one_login_and_logout_apply_to_two_apps) {
  const Site site(Frontend::kNginx,
                  {.gate = {.cookie = ""}, .web = {.tls = true}, .node_count = 3});
  Chromium browser({.javascript = false});
  const std::string requested_url = site.get_url("/wiki/find?q=a%26b&page=2");
  browser.open(requested_url);
  BOOST_TEST(browser.get_text("h1") == "Log in");
  BOOST_TEST(browser.take_console_errors() == "");  // The CSP blocks none of the page's resources.
  browser.take_screenshot("login");

  browser.log_in("bob", "guess");
  BOOST_TEST(contains(browser.get_text("[role=alert]"), "wrong"));
  browser.take_screenshot("wrong-password");

  browser.log_in("bob", kPassword);
  BOOST_TEST(browser.get_url() == requested_url);
  BOOST_TEST(Message::parse(browser.get_text()).get_header("Remote-User") == "bob");
  browser.open(site.get_url("/cgi/"));
  BOOST_TEST(Message::parse(browser.get_text()).get_header("REMOTE_USER") == "bob");
  BOOST_TEST(browser.evaluate_script("return document.cookie") == R"("")");

  browser.open(site.get_url("/staff/"));
  BOOST_TEST(browser.get_text("h1") == "No access");
  browser.take_screenshot("no-access");

  browser.open(site.get_url("/_gate/logout"));
  browser.take_screenshot("logout");
  browser.click_and_wait("form button");
  BOOST_TEST(browser.get_text("h1") == "You are logged out");
  browser.take_screenshot("logged-out");
  browser.open(site.get_url("/files/"));
  BOOST_TEST(browser.get_text("h1") == "Log in");
}

BOOST_AUTO_TEST_CASE(login_page_fits_mobile_viewport_in_dark_mode) {
  const Site site(Frontend::kApacheModule);
  Chromium browser({.dark = true, .mobile = true});
  browser.open(site.get_url("/wiki/"));
  browser.take_screenshot("login-phone-dark");
  BOOST_TEST(browser.evaluate_script("return document.documentElement.scrollWidth") == "360");
  BOOST_TEST(
      browser.evaluate_script(R"(const color = getComputedStyle(document.querySelector('h1')).color;
                                 return color.match(/\d+/g).slice(0, 3).every(part => part > 180))") ==
      "true");
  BOOST_TEST(
      browser.evaluate_script(R"(return [...document.querySelectorAll('input:not([type=hidden])')]
                                     .every(input => input.labels.length > 0))") == "true");
  browser.log_in("ann", kPassword);
  BOOST_TEST(Message::parse(browser.get_text()).get_header("Remote-User") == "ann");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
