#include <fmt/core.h>

#include "tests/support/browser.h"
#include "tests/support/php.h"
#include "tests/support/recipe.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

// A nagios.cfg with host and service checks, notifications and update checks disabled.
constexpr const char* kDaemonConfig = R"(cfg_file={0}/objects.cfg
log_file={0}/nagios.log
object_cache_file={0}/objects.cache
status_file={0}/status.dat
command_file={0}/nagios.cmd
query_socket={0}/nagios.qh
lock_file={0}/nagios.pid
temp_file={0}/nagios.tmp
temp_path={0}
check_result_path={0}
log_archive_path={0}
nagios_user=nobody
nagios_group=nogroup
check_for_updates=0
execute_host_checks=0
execute_service_checks=0
enable_notifications=0
retain_state_information=0
use_syslog=0
check_workers=1
check_external_commands=1
log_external_commands=1
)";

constexpr const char* kObjects = R"(define command {
  command_name nothing
  command_line /bin/true
}
define contact {
  contact_name ann
  host_notification_commands nothing
  service_notification_commands nothing
}
define host {
  host_name anns-host
  address 127.0.0.1
  max_check_attempts 1
  contacts ann
}
define service {
  host_name anns-host
  service_description idle
  check_command nothing
  max_check_attempts 1
  contacts ann
}
)";

constexpr const char* kDebianCgiBinConfig = R"(
ScriptAlias /cgi-bin/ /usr/lib/cgi-bin/
<Directory /usr/lib/cgi-bin>
  Require all granted
</Directory>)";

std::string parse_form_id(const std::string& page) {
  const std::string prefix = "NAME='nagFormId' VALUE='";
  BOOST_TEST_REQUIRE(contains(page, prefix), page);
  const std::size_t start = page.find(prefix) + prefix.size();
  return page.substr(start, page.find('\'', start) - start);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(app_nagios)

ON_EVERY_FRONTEND(contact_sees_own_host_and_is_recorded_as_comment_author) {
  TempDir directory;
  const PhpFpm php;
  const Recipe recipe("nagios", {{"/etc/nagios4/cgi.cfg", directory.get_path("cgi.cfg")},
                                 {"/etc/nagios4/nagios.cfg", directory.get_path("nagios.cfg")},
                                 {"/run/php/php-fpm.sock", php.get_socket_path()}});
  directory.write("cgi.cfg", recipe.load_file("cgi.cfg"));
  directory.write("objects.cfg", kObjects);
  directory.write("nagios.cfg", fmt::format(kDaemonConfig, directory.get_path()));
  chown_to_nobody(directory.get_path());
  Process nagios({"/usr/sbin/nagios4", directory.get_path("nagios.cfg")});
  SiteConfig config = recipe.make_site_config();
  config.web.global.apache += kDebianCgiBinConfig;
  const Site site(frontend, config);
  const auto log_contains = [&](const char* text) {
    return contains(read_file(directory.get_path("nagios.log")), text);
  };
  nagios.wait_until_ready([&] {
    return log_contains("launched command file worker") &&
           contains(read_file(directory.get_path("status.dat")), "anns-host");
  });

  Browser ann;
  const std::string status = "/nagios4/cgi-bin/status.cgi?host=all";
  const Response page = ann.log_in(site.get_url(status), "ann", kPassword);
  BOOST_TEST(page.body_contains("Logged in as <i>ann</i>"));
  BOOST_TEST(page.body_contains("anns-host"));
  BOOST_TEST(ann.open(site.get_url("/nagios4/")).body_contains("<frameset"));
  for (const char* path : {"/nagios4/", "/nagios4/side.php", "/nagios4/stylesheets/common.css",
                           "/nagios4/cgi-bin/statusjson.cgi?query=hostlist"}) {
    BOOST_TEST(site.get(path).status == 401, path);
    BOOST_TEST(site.get(path, ann.get_session_cookie()).status == 200, path);
  }
  BOOST_TEST(site.get("/cgi-bin/nagios4/status.cgi").status ==
             (frontend == Frontend::kNginx ? 404 : 401));

  const std::string bob = site.log_in("bob");
  BOOST_TEST(site.get(status, bob).body_contains("do not have permission"));
  BOOST_TEST(
      !site.get(status, bob, {make_basic_auth_header("ann", "x")}).body_contains("anns-host"));

  const std::string command = site.get_url("/nagios4/cgi-bin/cmd.cgi");
  const Response form = ann.open(command + "?cmd_typ=1&host=anns-host");
  ann.post(command, {{"nagFormId", parse_form_id(form.body)},
                     {"cmd_typ", "1"},
                     {"cmd_mod", "2"},
                     {"host", "anns-host"},
                     {"com_author", "someone else"},
                     {"com_data", "hi"}});
  BOOST_TEST(wait_until([&] { return log_contains("ADD_HOST_COMMENT;anns-host;0;ann;hi"); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
