#include <fmt/core.h>

#include "tests/support/gate_logins.h"
#include "tests/support/scenario.h"
#include "tests/support/slapd.h"

namespace sessiongate::test {
namespace {

// The gate binds as cn=reader, since the root DN is exempt from size limits and access rules.
constexpr const char* kUsers = R"(dn: cn=reader,o=test
objectClass: person
cn: reader
sn: R
userPassword: PASSWORD

dn: uid=dee,o=test
objectClass: account
objectClass: extensibleObject
uid: dee
gidNumber: 500
userPassword: PASSWORD

dn: uid=eve,o=test
objectClass: account
objectClass: extensibleObject
uid: eve
cn: eve
gidNumber: 600
userPassword: PASSWORD

dn: ou=other,o=test
objectClass: organizationalUnit
ou: other

)";

// The SIDs are S-1-5-21-1-2-3-1105 for the user and S-1-5-21-1-2-3-513 for the group.
constexpr const char* kDomain = R"(dn: cn=Gus,o=test
objectClass: user
objectClass: extensibleObject
objectCategory: person
cn: Gus
sn: G
sAMAccountName: gus
userAccountControl: 512
objectSid:: AQUAAAAAAAUVAAAAAQAAAAIAAAADAAAAUQQAAA==
primaryGroupID: 513
userPassword: PASSWORD

dn: cn=Domain Users,o=test
objectClass: group
cn: Domain Users
objectSid:: AQUAAAAAAAUVAAAAAQAAAAIAAAADAAAAAQIAAA==

)";

constexpr const char* kConfig = R"([[users]]
type = "ldap"
servers = ["{}"]
base = "o=test"
bind_dn = "cn=reader,o=test"
bind_password = "{}"
timeout = "50s"
{}
[app.no-students]
allow = ["*"]
deny = ["@students"]
[app.no-guests]
allow = ["*"]
deny = ["@guests"]
[app.students]
allow = ["@students"]
[app.other-students]
allow = ["@cn=students,ou=other,o=test"]
[app.no-other-students]
allow = ["*"]
deny = ["@CN=students,ou=other,o=test"]
[app.no-escaped-comma]
allow = ["*"]
deny = ['@cn=a\,b,o=test']
[app.no-hex-comma]
allow = ["*"]
deny = ['@cn=a\2Cb,o=test']
)";

std::string format_group(const std::string& name, const std::string& member_dn,
                         const std::string& parent_dn = "o=test") {
  return fmt::format("dn: cn={0},{2}\nobjectClass: groupOfNames\ncn: {0}\nmember: {1}\n\n", name,
                     member_dn, parent_dn);
}

std::string format_project_name(int index) {
  return fmt::format("department-project-{:08}", index);
}

// `group_count` groups that list `member_dn`.
std::string format_projects(int group_count, const std::string& member_dn) {
  std::string entries;
  for (int index = 0; index < group_count; ++index) {
    entries += format_group(format_project_name(index), member_dn);
  }
  return entries;
}

std::string format_referral(const std::string& attribute, const std::string& value) {
  return fmt::format(
      "dn: {0}={1},o=test\nobjectClass: referral\nobjectClass: extensibleObject\n{0}: {1}\n"
      "ref: ldap://127.0.0.1:1/{0}={1},o=test\n\n",
      attribute, value);
}

struct DirectoryConfig {
  std::string entries;            // LDIF, added to kUsers.
  std::string database_config{};  // Lines of slapd.conf.
  std::string source_settings{};  // Lines of the [[users]] section.
};

struct DirectorySite {
  explicit DirectorySite(const DirectoryConfig& config, Frontend frontend = Frontend::kNginx)
      : server(replace_all(kUsers + config.entries, "PASSWORD", kPassword),
               config.database_config + "\naccess to * by users read by anonymous auth"),
        site(frontend, {.gate = {.tables = fmt::format(kConfig, server.get_url(), kPassword,
                                                       config.source_settings)},
                        .web = {.locations = {{"/no-students/", "no-students"},
                                              {"/no-guests/", "no-guests"},
                                              {"/students/", "students"}}}}) {}

  // Logs `user` in. Returns the space-separated apps that allow the session.
  [[nodiscard]] std::string list_allowed_apps(const std::string& user) const {
    const Response login = post_login(user);
    const std::string cookie = login.get_session_cookie();
    if (cookie.empty()) return fmt::format("login status {}", login.status);
    std::vector<std::string> apps = {"wiki", "no-students", "no-guests", "students"};
    std::erase_if(apps, [&](const std::string& app) {
      return site.get('/' + app + '/', cookie).status == 403;
    });
    return join(apps, " ");
  }

  [[nodiscard]] Response post_login(const std::string& user) const {
    return site.post("/_gate/login", {{"username", user}, {"password", kPassword}});
  }

  [[nodiscard]] std::string get_groups_header(const std::string& user) const {
    return site.get("/wiki/", site.log_in(user)).parse_echo().get_header("Remote-Groups");
  }

  [[nodiscard]] bool wait_for_log(const std::string& text) const {
    return wait_until([&] { return contains(site.gate.get_log(), text); });
  }

  Slapd server;
  Site site;
};

constexpr const char* kStudentApps = "wiki no-guests students";
constexpr const char* kNonStudentApps = "wiki no-students no-guests";

BOOST_AUTO_TEST_SUITE(ldap_groups)

ON_EVERY_FRONTEND(posix_primary_group_and_parents_match_rules) {
  const DirectorySite directory(
      {"dn: cn=students,o=test\nobjectClass: posixGroup\ncn: students\ngidNumber: 500\n\n"
       "dn: cn=a\\,b,o=test\nobjectClass: groupOfNames\ncn: a,b\nmember: cn=students,o=test\n"},
      frontend);
  BOOST_TEST(directory.list_allowed_apps("dee") == kStudentApps);
  BOOST_TEST(directory.get_groups_header("dee") == "a%2Cb,students");
  BOOST_TEST(directory.list_allowed_apps("eve") == kNonStudentApps);
  BOOST_TEST(directory.get_groups_header("eve") == "");
}

ON_EVERY_FRONTEND(active_directory_primary_group_and_parents_match_rules) {
  const DirectorySite directory(
      {.entries = kDomain + format_group("students", "cn=Domain Users,o=test") +
                  format_referral("dc", "DomainDnsZones") +
                  format_referral("dc", "ForestDnsZones") + format_referral("cn", "Configuration"),
       .source_settings = "active_directory = true"},
      frontend);
  BOOST_TEST(directory.list_allowed_apps("gus") == kStudentApps);
  BOOST_TEST(directory.get_groups_header("gus") == "Domain Users,students");
  BOOST_TEST(directory.site.gate.run_command({"check"}).status == 0);
}

BOOST_AUTO_TEST_CASE(unreadable_user_account_control_denies_the_login_and_fails_check) {
  const DirectorySite directory(
      {kDomain, "access to attrs=userAccountControl by * none", "active_directory = true"});
  BOOST_TEST(directory.list_allowed_apps("gus") == "login status 401");
  const ProcessResult check = directory.site.gate.run_command({"check"});
  BOOST_TEST(check.status == 2);
  BOOST_TEST(contains(check.errors, "userAccountControl"));
}

BOOST_AUTO_TEST_CASE(a_partly_readable_group_list_fails_every_group_deny) {
  struct Case {
    DirectoryConfig config;
    std::string user;
    std::string logged_cause;
  };
  const std::string projects = format_projects(5, "uid=dee,o=test");
  for (const auto& [config, user, logged_cause] : std::vector<Case>{
           {{format_referral("ou", "branch")}, "dee", "referral"},
           {{projects, "access to attrs=cn by * none"}, "dee", "cannot read cn"},
           {{projects, "sizelimit 3\naccess to attrs=entryUUID by * none"}, "dee", "size limit"},
           {{kDomain, "access to attrs=primaryGroupID by * none", "active_directory = true"},
            "gus",
            "primaryGroupID"},
           {{"dn: uid=fay,o=test\nobjectClass: account\nobjectClass: posixAccount\nuid: fay\ncn: "
             "F\n"
             "uidNumber: 1\ngidNumber: 500\nhomeDirectory: /\nuserPassword: PASSWORD\n",
             "access to attrs=gidNumber by * none"},
            "fay",
            "gidNumber"}}) {
    const DirectorySite directory(config);
    BOOST_TEST(
        (directory.list_allowed_apps(user) == "wiki" && directory.wait_for_log(logged_cause)),
        logged_cause);
  }
}

BOOST_AUTO_TEST_CASE(a_group_outside_the_search_matches_deny_through_member_of) {
  const DirectorySite directory(
      {"dn: uid=fay,o=test\nobjectClass: account\nobjectClass: extensibleObject\nuid: fay\n"
       "memberOf: cn=students,ou=groups,o=elsewhere\nuserPassword: PASSWORD\n"});
  BOOST_TEST(directory.list_allowed_apps("fay") == "wiki no-guests");
}

BOOST_AUTO_TEST_CASE(a_second_group_with_the_same_cn_does_not_match_allow) {
  const DirectorySite directory({format_group("students", "uid=dee,o=test") +
                                 format_group("students", "uid=eve,o=test", "ou=other,o=test") +
                                 format_group("eve", "uid=eve,o=test")});
  BOOST_TEST(directory.list_allowed_apps("eve") == "wiki no-guests");
  BOOST_TEST(directory.get_groups_header("eve") == "cn=students%2Cou=other%2Co=test,eve");
  BOOST_TEST(
      is_cookie_accepted(directory.site.gate, directory.site.log_in("eve"), "other-students"));

  directory.server.modify(
      "dn: cn=students,ou=other,o=test\nchangetype: modify\nadd: member\nmember: uid=dee,o=test\n");
  BOOST_TEST(directory.list_allowed_apps("dee") == kStudentApps);
}

BOOST_AUTO_TEST_CASE(a_cn_that_spells_another_groups_dn_does_not_match_allow) {
  const DirectorySite directory(
      {format_group("students", "uid=dee,o=test", "ou=other,o=test") +
       "dn: cn=cn\\3Dstudents\\2Cou\\3Dother\\2Co\\3Dtest,o=test\nobjectClass: groupOfNames\n"
       "cn: cn=students,ou=other,o=test\nmember: uid=eve,o=test\n"});
  BOOST_TEST(
      !is_cookie_accepted(directory.site.gate, directory.site.log_in("eve"), "other-students"));
}

BOOST_AUTO_TEST_CASE(a_deny_by_dn_matches_a_group_that_is_named_by_its_cn) {
  const DirectorySite directory(
      {format_group("students", "uid=dee,o=test", "ou=other,o=test") +
       "dn: cn=a\\,b,o=test\nobjectClass: groupOfNames\ncn: a,b\nmember: uid=eve,o=test\n"});
  const Gate& gate = directory.site.gate;
  const std::string dee = directory.site.log_in("dee");
  const std::string eve = directory.site.log_in("eve");
  BOOST_TEST(!is_cookie_accepted(gate, dee, "no-other-students"));
  BOOST_TEST(is_cookie_accepted(gate, eve, "no-other-students"));
  for (const char* app : {"no-escaped-comma", "no-hex-comma"}) {
    BOOST_TEST(is_cookie_accepted(gate, dee, app), app);
    BOOST_TEST(!is_cookie_accepted(gate, eve, app), app);
  }
}

BOOST_AUTO_TEST_CASE(a_primary_group_outside_the_search_matches_only_deny) {
  const std::string entries =
      "dn: cn=students,o=test\nobjectClass: posixGroup\ncn: students\ngidNumber: 500\n\n";
  for (const char* setting :
       {"group_base = 'ou=other,o=test'", "group_filter = '(objectClass=groupOfNames)'"}) {
    const DirectorySite directory({.entries = entries, .source_settings = setting});
    BOOST_TEST(directory.list_allowed_apps("dee") == "wiki no-guests", setting);
    BOOST_TEST(directory.list_allowed_apps("eve") == kNonStudentApps, setting);
  }
  const DirectorySite domain(
      {.entries =
           replace_all(kDomain, "Domain Users", "students") + format_referral("ou", "branch"),
       .source_settings = "active_directory = true\ngroup_base = 'ou=other,o=test'"});
  BOOST_TEST(domain.list_allowed_apps("gus") == "wiki no-guests");
}

BOOST_AUTO_TEST_CASE(a_cn_does_not_match_allow_if_the_search_for_duplicates_is_truncated) {
  const DirectorySite directory({format_group("students", "uid=eve,o=test") +
                                     format_group("students", "uid=dee,o=test", "ou=other,o=test"),
                                 "sizelimit 1"});
  BOOST_TEST(directory.list_allowed_apps("eve") == "wiki");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(ldap_many_groups)

ON_EVERY_FRONTEND(rules_see_2000_groups_despite_the_default_size_limit) {
  const DirectorySite directory(
      {format_projects(1999, "uid=dee,o=test") +
       format_group("students", fmt::format("cn={},o=test", format_project_name(1998)))},
      frontend);
  BOOST_TEST(directory.list_allowed_apps("dee") == kStudentApps);
}

// The user is in one group, whose parents exceed the size limit.
BOOST_AUTO_TEST_CASE(every_nested_group_is_read_by_paging_or_by_splitting_the_search) {
  const std::string entries =
      format_group("team", "uid=dee,o=test") + format_projects(100, "cn=team,o=test");
  std::string expected;
  for (int index = 0; index < 100; ++index) expected += format_project_name(index) + ',';
  for (const char* limits :
       {"sizelimit 7", "sizelimit size.soft=7 size.hard=7 size.prtotal=disabled",
        "sizelimit size.soft=7 size.hard=7 size.prtotal=unlimited\n"
        "access to attrs=entryUUID by * none"}) {
    const DirectorySite directory({entries, limits});
    BOOST_TEST_REQUIRE(directory.list_allowed_apps("dee") == kNonStudentApps, limits);
    BOOST_TEST(directory.get_groups_header("dee") == expected + "team", limits);
  }
}

// As Active Directory does, this server returns any number of entries, but only in pages.
BOOST_AUTO_TEST_CASE(paging_continues_past_the_first_page) {
  const DirectorySite directory(
      {format_projects(1200, "uid=dee,o=test") + format_group("students", "uid=dee,o=test"),
       "sizelimit size.soft=1000 size.hard=1000 size.pr=1000 size.prtotal=unlimited\n"
       "access to attrs=entryUUID by * none",
       "nested_groups = false"});
  BOOST_TEST(directory.list_allowed_apps("dee") == kStudentApps);
}

BOOST_AUTO_TEST_CASE(exceeded_group_limit_is_reported_on_login_page) {
  const DirectorySite directory({format_projects(5'001, "uid=dee,o=test")});
  const Response login = directory.post_login("dee");
  BOOST_TEST(login.get_session_cookie() == "");
  BOOST_TEST(login.body_contains("more groups than this site can handle"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
