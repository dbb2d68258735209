#include <fmt/core.h>

#include "tests/support/browser.h"
#include "tests/support/php.h"
#include "tests/support/recipe.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

constexpr const char* kSecret = "known to the wiki and the gate";
constexpr const char* kPage = "/dokuwiki/doku.php?id=notes";

// Debian's DokuWiki with temporary settings, plugins and data, and without update checks or DNS
// lookups.
struct Wiki {
  Wiki(Frontend frontend, const std::string& toml, const std::string& setting = {})
      : php("php_admin_value[auto_prepend_file] = " + install(setting)),
        site(frontend, Recipe("dokuwiki", {{"/run/php/php-fpm.sock", php.get_socket_path()},
                                           {"/etc/sessiongate/dokuwiki.secret",
                                            directory.write("secret", kSecret)}})
                           .make_site_config(toml)) {}

  std::string install(const std::string& setting) {
    for (const char* name : {"pages", "attic", "media", "media_attic", "meta", "media_meta",
                             "cache", "index", "locks", "tmp", "log"}) {
      directory.write(fmt::format("data/{}/.keep", name), "");
    }
    for (const std::string name : {"plugins/authplain", "plugins/config"}) {
      directory.copy("/var/lib/dokuwiki/lib/" + name, name);
    }
    directory.write("conf/acl.auth.php", "* @ALL 1\n* @user 8\n");
    directory.write("conf/local.php",
                    fmt::format("<?php $conf['savedir'] = '{}'; $conf['useacl'] = 1;"
                                "$conf['updatecheck'] = 0; $conf['dnslookups'] = 0; {}",
                                directory.get_path("data"), setting));
    return directory.write("prepend.php", fmt::format("<?php define('DOKU_CONF', '{0}/conf/');"
                                                      "define('DOKU_PLUGIN', '{0}/plugins/');",
                                                      directory.get_path()));
  }

  void add_plugin(const std::string& name) {
    directory.copy(get_source_path("examples/dokuwiki/plugins/" + name), "plugins/" + name);
  }

  // Adds `users` to DokuWiki's own user file.
  void add_users(const Lines& users, const std::string& password) {
    const std::string hash = run_process_checked(
        {"php", "-n", "-r", "echo password_hash($argv[1], PASSWORD_BCRYPT, ['cost' => 4]);",
         password});
    std::string lines;
    for (const std::string& user : users)
      lines += fmt::format("{0}:{1}:{0}:{0}@example.test:user\n", user, hash);
    directory.write("conf/users.auth.php", lines);
  }

  // Saves `text` as the page. Returns the author that DokuWiki recorded.
  std::string edit_page_and_get_author(Browser& browser, const std::string& text) const {
    const std::string editor = browser.open(site.get_url(kPage) + "&do=edit").body;
    const std::string token_prefix = R"(name="sectok" value=")";
    BOOST_TEST_REQUIRE(contains(editor, token_prefix), editor);
    browser.post(site.get_url("/dokuwiki/doku.php"),
                 {{"sectok", editor.substr(editor.find(token_prefix) + token_prefix.size(), 32)},
                  {"id", "notes"},
                  {"do[save]", "1"},
                  {"wikitext", text}});
    BOOST_TEST_REQUIRE(read_file(directory.get_path("data/pages/notes.txt")) == text);
    const std::string change =
        split_lines(read_file(directory.get_path("data/meta/notes.changes"))).back();
    const std::size_t start = change.find("\tnotes\t") + 7;
    return change.substr(start, change.find('\t', start) - start);
  }

  TempDir directory;
  PhpFpm php;
  Site site;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(app_dokuwiki)

ON_EVERY_FRONTEND(auth_plugin_records_author_and_supports_logout_link) {
  Wiki wiki(frontend, "sessiongate.toml", "$conf['authtype'] = 'authsessiongate';");
  wiki.add_plugin("authsessiongate");
  const Site& site = wiki.site;
  for (const char* path :
       {kPage, "/dokuwiki/", "/dokuwiki/VERSION", "/dokuwiki/lib/exe/fetch.php"}) {
    BOOST_TEST(site.get(path).status == 401, path);
  }

  Browser browser;
  BOOST_TEST(
      browser.log_in(site.get_url("/dokuwiki/"), "ann", kPassword).body_contains("Logged in as"));
  BOOST_TEST(wiki.edit_page_and_get_author(browser, "Zoë's notes") == "ann");

  const std::string cookie = browser.get_session_cookie();
  BOOST_TEST(site.get("/dokuwiki/install.php", cookie).status == 403);
  (void)site.get(kPage + std::string("&do=logout"), cookie,
                 {kAcceptHtml, "Referer: " + site.get_url(kPage)});
  BOOST_TEST(site.get("/wiki/", cookie).status == 401);
}

ON_EVERY_FRONTEND(basic_auth_switches_user_after_new_login) {
  Wiki wiki(frontend, "basic.toml");
  if (frontend == Frontend::kApacheStock) {
    BOOST_TEST(is_denied_without_module(wiki.site, kPage));
    return;
  }
  wiki.add_users({"ann", "bob"}, kSecret);
  Browser browser;
  for (const std::string user : {"ann", "bob"}) {
    browser.log_in(wiki.site.get_url("/_gate/login?again=1&next=/dokuwiki/"), user, kPassword);
    BOOST_TEST(wiki.edit_page_and_get_author(browser, "by " + user) == user);
  }
}

ON_EVERY_FRONTEND(app_login_form_starts_shared_session) {
  Wiki wiki(frontend, "own-form.toml",
            fmt::format("$conf['plugin']['sessiongate']['secret'] = '{}';", kSecret));
  const Site& site = wiki.site;
  if (frontend == Frontend::kApacheStock) {
    BOOST_TEST(is_denied_without_module(site, kPage));
    return;
  }
  wiki.add_plugin("sessiongate");
  wiki.add_users({"dee"}, "the wiki's own");
  Browser browser;
  const auto log_in_with = [&](const std::string& password) {
    return browser.post(site.get_url(kPage), {{"do", "login"}, {"u", "dee"}, {"p", password}});
  };
  BOOST_TEST(log_in_with("wrong").status == 403);
  BOOST_TEST(browser.get_session_cookie() == "");

  BOOST_TEST(log_in_with("the wiki's own").url == site.get_url(kPage));
  BOOST_TEST(browser.open(site.get_url("/wiki/")).parse_echo().get_header("Remote-User") == "dee");
  BOOST_TEST(wiki.edit_page_and_get_author(browser, "by dee") == "dee");

  // A logout at the gate or at DokuWiki ends both sessions.
  browser.post(site.get_url("/_gate/logout"), {});
  BOOST_TEST(!browser.open(site.get_url(kPage)).body_contains("Logged in as"));
  BOOST_TEST(log_in_with("the wiki's own").body_contains("Logged in as"));
  const std::string cookie = browser.get_session_cookie();
  (void)site.get(kPage + std::string("&do=logout"), cookie,
                 {kAcceptHtml, "Referer: " + site.get_url(kPage)});
  BOOST_TEST(site.get("/wiki/", cookie).status == 401);
  BOOST_TEST(!browser.open(site.get_url(kPage)).body_contains("Logged in as"));

  BOOST_TEST(site.get(kPage + std::string("&do=register")).body_contains("Action disabled"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
