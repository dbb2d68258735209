#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

BOOST_AUTO_TEST_SUITE(remember_me)

const Fields kRememberMeForm = {{"username", "ann"}, {"password", kPassword}, {"remember", "1"}};

BOOST_AUTO_TEST_CASE(remembered_session_is_persistent_and_outlives_regular_limits) {
  const Site site(Frontend::kNginx,
                  {.gate = {.session = "idle_timeout = \"1s\"\nmax_lifetime = \"2s\"\n"
                                       "remember_max_lifetime = \"10d\""}});
  const Response remembered = site.post("/_gate/login", kRememberMeForm);
  const Response regular =
      site.post("/_gate/login", {{"username", "ann"}, {"password", kPassword}});
  BOOST_TEST(contains(remembered.get_session_set_cookie(), "Max-Age=864000"));
  BOOST_TEST(!contains(regular.get_session_set_cookie(), "Max-Age"));
  BOOST_TEST(
      wait_until([&] { return site.get("/wiki/", regular.get_session_cookie()).status == 401; }));
  BOOST_TEST(site.get("/wiki/", remembered.get_session_cookie()).status == 200);

  BOOST_TEST(site.post("/_gate/logout", {}, remembered.get_session_cookie()).status == 303);
  BOOST_TEST(site.get("/wiki/", remembered.get_session_cookie()).status == 401);
}

BOOST_AUTO_TEST_CASE(remember_field_is_ignored_if_disabled) {
  const Site site(Frontend::kNginx, {.gate = {.tables = "[login]\nremember_me = false"}});
  BOOST_TEST(!site.get("/_gate/login").body_contains("Remember me"));
  const Response login = site.post("/_gate/login", kRememberMeForm);
  BOOST_TEST(!contains(login.get_session_set_cookie(), "Max-Age"));
  const Response page = site.get("/_gate/account", login.get_session_cookie());
  BOOST_TEST(page.body_contains("This browser"));
  BOOST_TEST(!page.body_contains("Remembered"));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(branding)

ON_EVERY_FRONTEND(pages_use_custom_title_logo_style_wording_and_templates) {
  Site site(frontend);
  const std::string png("\x89PNG\r\n\0\xff", 8);
  site.gate.get_directory().write("logo.PNG", png);
  site.gate.get_directory().write("own.css", "\xEF\xBB\xBF:root { --accent: teal; }");
  site.gate.get_directory().write("pages/message.html",
                                  "<p>{{text}}</p><p>Call the help desk.</p>\r\n");
  GateConfig config = site.gate.get_config();
  config.tables = R"([branding]
                     title = "Müller & Söhne"
                     language = "de"
                     logo = "logo.PNG"
                     stylesheet = "own.css"
                     templates = "pages"
                     [branding.wording]
                     log_in = "<Anmelden>")";
  site.gate.configure(config);
  site.gate.get_process().signal(SIGHUP);
  BOOST_TEST_REQUIRE(
      wait_until([&] { return site.get("/_gate/login").body_contains("Müller &amp; Söhne"); }));

  BOOST_TEST(site.get("/_gate/login").body_contains("<html lang=\"de\">"));
  BOOST_TEST(site.get("/_gate/login").body_contains("&lt;Anmelden&gt;"));
  BOOST_TEST(site.get("/_gate/logo").body == png);
  BOOST_TEST(site.get("/_gate/logo").get_header("Content-Type") == "image/png");
  BOOST_TEST(site.get("/_gate/style.css").body.ends_with("\n:root { --accent: teal; }"));
  const Response denial = site.get("/staff/", site.log_in("bob"), {kAcceptHtml});
  BOOST_TEST(denial.body_contains("Call the help desk."));
  BOOST_TEST(denial.body_contains("M&#252;ller"));
}

BOOST_AUTO_TEST_CASE(check_reports_every_branding_error) {
  const Cluster nodes(1);
  const Gate gate({.servers = nodes.get_addresses(), .tables = R"([branding]
                     logo = "big.png"
                     stylesheet = "missing.css"
                     templates = "pages"
                     [branding.wording]
                     log_inn = "x")"});
  gate.get_directory().write("big.png", std::string(200'000, 'x'));
  gate.get_directory().write("pages/login.html", "{{#open}}");
  gate.get_directory().write("pages/logon.html", "");
  const ProcessResult check = gate.run_command({"check"});
  BOOST_TEST(check.status == 2);
  for (const char* expected :
       {"over 100 KiB", "missing.css", "login.html", "logon.html", "log_inn"}) {
    BOOST_TEST(contains(check.errors, expected), expected);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
