#include <fmt/core.h>

#include <cstdlib>

#include "tests/support/account.h"
#include "tests/support/chromium.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

// Returns the layout and accessibility defects of the current page, comma-separated.
constexpr const char* kFindDefectsScript = R"(
  const all = selector => [...document.querySelectorAll(selector)];
  const ids = all('[id]').map(element => element.id);
  return [
    document.documentElement.scrollWidth > 360 && 'too wide for a phone',
    new Set(ids).size < ids.length && 'repeats an id',
    all('input:not([type=hidden], [hidden]), select').some(field => !field.labels.length) && 'lacks a label',
    all('h1, h2, p, a, button, label, summary').some(element => !element.textContent.trim()) && 'lacks words',
  ].filter(Boolean).join())";

// Chromium with a narrow viewport. expect_page() applies the same assertions to every page.
struct PageChecker : Chromium {
  PageChecker() : Chromium({.javascript = false}) { emulate_screen(360, 680, false); }

  void expect_page(const std::string& heading, const std::string& screenshot_name) {
    BOOST_TEST_REQUIRE(get_text("h1") == heading);
    BOOST_TEST(evaluate_script(kFindDefectsScript) == R"("")",
               screenshot_name << ": " << evaluate_script(kFindDefectsScript));
    BOOST_TEST(!contains(take_console_errors(), "Content Security Policy"), screenshot_name);
    if (std::getenv("SCREENSHOTS") == nullptr) return;
    save_full_page_screenshot(screenshot_name + "-light", 760, false);
    save_full_page_screenshot(screenshot_name + "-dark", 760, true);
    save_full_page_screenshot(screenshot_name + "-phone", 360, false);
  }

  void save_full_page_screenshot(const std::string& screenshot_name, int width, bool dark) {
    emulate_screen(width, 680, dark);
    emulate_screen(
        width, std::stoi(evaluate_script("return document.documentElement.scrollHeight")), dark);
    take_screenshot(screenshot_name);
  }

  void emulate_screen(int width, int height, bool dark) {
    send_emulation_command(
        "setDeviceMetricsOverride",
        fmt::format(R"("width": {}, "height": {}, "deviceScaleFactor": 1, "mobile": false)", width,
                    height));
    send_emulation_command(
        "setEmulatedMedia",
        fmt::format(R"("features": [{{"name": "prefers-color-scheme", "value": "{}"}}])",
                    dark ? "dark" : "light"));
  }

  void send_emulation_command(const std::string& name, const std::string& parameters) {
    send_command("POST", "/goog/cdp/execute",
                 fmt::format(R"({{"cmd": "Emulation.{}", "params": {{{}}}}})", name, parameters));
  }

  // Decodes the QR code in a screenshot of the page.
  std::string scan_qr_code() {
    TempDir directory;
    return run_process_checked({"zbarimg", "--raw", "--quiet", "--nodbus",
                                directory.write("page.png", take_screenshot("qr-code"))});
  }

  void enter_code(const std::string& code) {
    type_text("#code", code);
    click_and_wait("form:has(#code) button");
  }
};

BOOST_AUTO_TEST_SUITE(real_browser_account)

BOOST_AUTO_TEST_CASE(enrollment_step_up_and_account_pages_work_without_javascript) {
  Site site(Frontend::kNginx,
            {.gate = {.cookie = "", .tables = "[app.vault]\nallow = [\"*\"]\nsecond_factor = true"},
             .web = {.locations = {{"/vault/", "vault"}}, .tls = true}});
  site.gate.add_account("dee", {"--name", "Dee Müller"});
  const std::string earlier_cookie = site.log_in("dee");
  PageChecker browser;
  browser.open(site.get_url("/wiki/"));
  browser.click("[name=remember]");
  browser.log_in("dee", kPassword);
  browser.send_command("DELETE",
                       "/cookie/__Host-sessiongate-fresh");  // As after its 10-minute TTL.

  browser.open(site.get_url("/vault/"));
  browser.expect_page("Confirm it is you", "confirm");
  browser.log_in("dee", kPassword);
  browser.expect_page("Set up a second factor", "enrol");
  const std::string uri = browser.scan_qr_code();
  BOOST_TEST(uri.starts_with("otpauth://totp/example.test:dee?"));
  Authenticator authenticator(extract_between(uri, "secret=", "&"));
  browser.enter_code(authenticator.generate_next_code());
  browser.expect_page("Save your recovery codes", "recovery-codes");
  const std::string recovery_code = browser.get_text("li");
  browser.click_and_wait("a.button");
  BOOST_TEST(browser.get_url() == site.get_url("/vault/"));

  browser.open(site.get_url("/_gate/account/new-token"));
  browser.expect_page("New token", "new-token");
  browser.type_text("#label", "git on the build server");
  browser.click_and_wait("form button");
  browser.expect_page("Copy your token", "token");
  const Lines bearer = {"Authorization: Bearer " + browser.get_text("#token")};
  BOOST_TEST(site.get("/vault/", "", bearer).status == 200);
  browser.click_and_wait("a.button");
  browser.expect_page("Your account", "account");
  BOOST_TEST(contains(browser.get_text("#sessions li"), "Chrome · Linux This browser Remembered"));
  browser.click_and_wait("[name=revoke]");
  BOOST_TEST(site.get("/vault/", "", bearer).status == 401);
  browser.click_and_wait("#factor a");
  browser.expect_page("Second factor", "second-factor");

  // Step-up of the session that was created before the enrollment.
  browser.send_command(
      "POST", "/cookie",
      fmt::format(
          R"({{"cookie": {{"name": "__Host-sessiongate", "value": "{}", "secure": true}}}})",
          earlier_cookie.substr(earlier_cookie.find('=') + 1)));
  browser.open(site.get_url("/vault/"));
  browser.expect_page("Enter your code", "code");
  browser.enter_code("12345");
  browser.click("summary");
  browser.expect_page("Enter your code", "wrong-code");
  browser.enter_code(authenticator.generate_next_code());
  BOOST_TEST(Message::parse(browser.get_text()).get_header("Remote-User") == "dee");

  browser.open(site.get_url("/_gate/account"));
  browser.click_and_wait("[name=end]");
  browser.expect_page("Your account", "session-ended");
  browser.click_and_wait("#own-password a");
  browser.log_in("dee", kPassword);
  browser.click("summary");
  browser.type_text("#recovery", recovery_code);
  browser.click_and_wait("details button");
  browser.expect_page("Change your password", "change-password");
  browser.type_text("#password", kPassword);
  browser.type_text("#new_password", "a brand new password");
  browser.type_text("#repeated", "a brand new password");
  browser.click_and_wait("form button");
  BOOST_TEST(contains(browser.get_text("[role=status]"), "password is changed"));
  browser.click_and_wait("[name=everywhere]");
  browser.expect_page("You are logged out", "logged-out");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(real_browser_messages)

BOOST_AUTO_TEST_CASE(remaining_pages_fit_mobile_viewport_and_are_accessible) {
  const std::string provider = fmt::format(
      "[oidc.corp]\nlabel = \"Example ID\"\nissuer = \"http://{}\"\nclient_id = \"x\"\nallow = "
      "\"*\"\n",
      make_loopback_address(allocate_port()));
  Site site(Frontend::kNginx,
            {.gate = {.tables = provider + "[branding]\ntitle = \"Example Intranet\""},
             .web = {.locations = {{"/open/", "", Backend::kStatic}},
                     .files = {{"www/open/form.html",
                                "<form method=post action=/wiki/><button>Send</button></form>"}}}});
  PageChecker browser;
  browser.open(site.get_url("/wiki/"));
  browser.expect_page("Log in", "login");
  browser.click_and_wait("a.provider");
  browser.expect_page("Log in", "provider-down");
  browser.log_in("bob", "guess");
  browser.expect_page("Log in", "wrong-password");
  browser.open(site.get_url("/open/form.html"));
  browser.click_and_wait("button");
  browser.expect_page("Log in to send this", "resend");

  browser.open(site.get_url("/_gate/login?next=/_gate/resume"));
  browser.log_in("bob", kPassword);
  browser.expect_page("You are logged in", "resume");
  browser.open(site.get_url("/_gate/login"));
  browser.expect_page("Log in", "logged-in");
  browser.open(site.get_url("/staff/"));
  browser.expect_page("No access", "no-access");
  browser.click_and_wait(".aside a");
  browser.expect_page("Your account", "plain-account");
  browser.open(site.get_url("/_gate/logout"));
  browser.expect_page("Log out", "logout");

  site.nodes[0].kill();
  BOOST_TEST_REQUIRE(wait_until([&] {
    browser.open(site.get_url("/wiki/"));
    return contains(browser.get_text(), "try again");
  }));
  browser.expect_page("Please try again later", "unavailable");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
