// How the names of users and groups are compared with rules, credentials and command arguments.

#include "tests/e2e/sqlite_source.h"
#include "tests/e2e/starting_app.h"
#include "tests/support/gate_logins.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

SiteConfig make_site_config(const std::string& rules, const std::string& sources = {}) {
  return {.gate = {.tables = sources + "[app.site]\n" + rules},
          .web = {.locations = {{"/site/", "site"}}}};
}

void write_users(const Gate& gate, const std::vector<std::string>& users) {
  std::string file;
  for (const std::string& user : users) file += make_htpasswd_line(user);
  gate.get_directory().write("users.htpasswd", file);
}

int get_status(Site& site, const std::string& user) {
  return site.get("/site/", site.gate.create_session(user)).status;
}

std::string create_token(Gate& gate, const std::string& user) {
  return split_lines(gate.run_command_checked({"token", "create", user, "--app", "wiki"})).at(0);
}

BOOST_AUTO_TEST_SUITE(rule_matching)

ON_EVERY_FRONTEND(deny_matches_every_spelling_and_allow_only_the_exact_one) {
  Site site(frontend, make_site_config(R"(
      allow = ["Carol", "Zoe\u0308", "e\u200Bve", "ann", "bob", "cy", "dee", "@Ops"]
      deny = ["carol", "zoë", "eve", "@büro"]
      rules = [{deny = "@interns", methods = "GET"}])"));
  const std::vector<std::string> denied{"Carol", "Zoe\u0308", "e\u200Bve", "bob",
                                        "cy",    "dee",       "Ann"};
  write_users(site.gate, denied + std::vector<std::string>{"ann"});
  site.gate.get_directory().write("groups", "BÜRO: bob\nInterns: cy DEE\nops: Ann\n");
  for (const std::string& user : denied) BOOST_TEST(get_status(site, user) == 403, user);
  BOOST_TEST(get_status(site, "ann") == 200);
}

ON_EVERY_FRONTEND(basic_name_may_be_any_spelling_of_the_same_user) {
  const SqliteSource source;
  for (const char* user : {"Dee", "root", "Root"}) source.add_user(user);
  const Directives stock_params{.nginx = "include fastcgi_params;"};
  Site site(frontend, {.gate = {.tables = source.get_section()},
                       .web = {.locations = {{"/stock/", "wiki", Backend::kCgi, stock_params}}}});
  write_users(site.gate, {"carol", "ann", "Ann"});
  const auto send_name = [&](const std::string& user, const std::string& name) {
    const int by_token =
        site.get("/stock/", "", {make_basic_auth_header(name, create_token(site.gate, user))})
            .status;
    const std::string cookie = site.gate.create_session(user);
    BOOST_TEST(site.get("/stock/", cookie, {make_basic_auth_header(name, "x")}).status == by_token);
    return by_token;
  };
  BOOST_TEST(send_name("carol", "Carol") == 200);
  BOOST_TEST(send_name("Dee", "dee") == 200);
  BOOST_TEST(send_name("Ann", "ann") == 403);
  BOOST_TEST(send_name("Root", "root") == 403);

  const Lines carol{make_basic_auth_header("Carol", create_token(site.gate, "carol"))};
  BOOST_TEST(site.get("/wiki/", "", carol).parse_echo().get_header("Remote-User") == "carol");
}

ON_EVERY_FRONTEND(group_with_a_comma_matches_rules_and_stays_one_group) {
  const SqliteSource source;
  for (const char* user : {"dee", "eve", "fay"}) source.add_user(user);
  source.execute(
      "INSERT INTO roles VALUES ('dee', 'Sales, EMEA'), ('eve', 'Sales%2C EMEA'),"
      "('fay', 'Sales, EMEA'), ('fay', 'temps,2027')");
  Site site(frontend, make_site_config(R"(allow = ["@Sales, EMEA"]
                                       deny = ["@Temps,2027"]
                                       pass_groups = ["Sales, *"])",
                                       source.get_section()));
  site.gate.get_directory().write("groups", "Sales, EMEA: ann bob\ntemps,2027: bob\n");
  for (const char* user : {"ann", "dee"}) {
    const Response page = site.get("/site/", site.gate.create_session(user));
    BOOST_TEST(page.parse_echo().get_header("Remote-Groups") == "Sales%2C EMEA", user);
  }
  for (const char* user : {"bob", "eve", "fay"}) BOOST_TEST(get_status(site, user) == 403, user);
}

ON_EVERY_FRONTEND(incomplete_groups_never_pass_a_group_deny) {
  Site site(frontend, make_site_config("allow = ['*']\ndeny = ['@interns']"));
  site.gate.get_directory().write("groups", "staff: ann\ninterns bob\n");
  BOOST_TEST(get_status(site, "ann") == 200);
  BOOST_TEST_REQUIRE(get_status(site, "bob") == 403);
  BOOST_TEST(wait_until([&] { return contains(site.gate.get_log(), "groups=incomplete"); }));
  const Response other_app = site.get("/wiki/", site.gate.create_session("bob"));
  BOOST_TEST(other_app.status == 200);
  BOOST_TEST(!other_app.body_contains("incomplete"));
}

ON_NGINX_AND_MODULE(group_outside_start_groups_matches_only_deny_rules) {
  SiteConfig config = make_starting_app("[app.payroll]\nallow = ['*']\ndeny = ['@interns']");
  config.web.locations.push_back({"/payroll/", "payroll"});
  const Site site(frontend, config);
  const std::string intern = start_session(site, "dee", "Interns,forum-mods").get_session_cookie();
  BOOST_TEST(site.get("/payroll/", intern).status == 403);
  BOOST_TEST(site.get("/wiki/", intern).parse_echo().get_header("Remote-Groups") == "forum-mods");
  const std::string other = start_session(site, "eve", "staff").get_session_cookie();
  BOOST_TEST(site.get("/payroll/", other).status == 200);
  BOOST_TEST(site.get("/staff/", other).status == 403);
}

BOOST_AUTO_TEST_CASE(check_warns_of_entries_that_match_no_user) {
  const Memcached node;
  const Gate gate({.servers = {node.get_address()}, .tables = R"([app.site]
      allow = ["Ann", "bob", "@Ops", "@staff", "@stuff"]
      deny = ["CY", "@STAFF", "carol"])"});
  const ProcessResult check = gate.run_command({"check"});
  BOOST_TEST(check.status == 0);
  for (const char* expected : {R"("Ann")", R"(write "ann")", R"(write "@ops")", R"("@stuff")",
                               R"(app.site denies "carol")"}) {
    BOOST_TEST(contains(check.errors, expected), expected << " in " << check.errors);
  }
  BOOST_TEST(split_lines(check.errors).size() == 4U, check.errors);
  BOOST_TEST(run_process({"test", "-e", gate.get_directory().get_path("accounts.db")}).status == 1);
}

BOOST_AUTO_TEST_CASE(commands_resolve_a_name_to_exactly_one_user) {
  const Memcached node;
  Gate gate({.servers = {node.get_address()}});
  write_users(gate, {"Carol", "ann", "Ann"});
  gate.start();
  const std::string cookie = gate.create_session("Carol");
  const std::string token = create_token(gate, "Ann");
  write_users(gate, {"ann", "Ann"});

  gate.run_command_checked({"session", "revoke", "--user", "carol"});
  BOOST_TEST(!is_cookie_accepted(gate, cookie));
  gate.run_command_checked({"token", "revoke", "--user", "ann"});
  BOOST_TEST(is_token_accepted(gate, token));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(method_override)

constexpr std::array kOverrideHeaders = {"X-HTTP-Method-Override", "X-HTTP-Method",
                                         "X-Method-Override"};

ON_EVERY_FRONTEND(a_request_must_be_allowed_under_its_method_and_every_override) {
  Site site(frontend, make_site_config(R"(rules = [{allow = "cy", methods = "GET"},
                                                {deny = "bob", methods = "DELETE"},
                                                {allow = ["ann", "bob"]}])"));
  const auto cookies = site.gate.create_sessions({"ann", "bob", "cy"});
  const std::string &ann = cookies[0], &bob = cookies[1], &cy = cookies[2];
  // Each denied request follows an allowed one, whose decision mod_sessiongate may have cached.
  for (const char* query : {"_method=DELETE", "a=1;_METHOD=delete", "%5Fmethod=%44ELETE",
                            ".method=DELETE", "_method[]=DELETE", "_method=PUT&_method=DELETE"}) {
    const std::string path = std::string("/site/?") + query;
    BOOST_TEST(site.get("/site/?_method=PUT&payment_method=DELETE", bob).status == 200);
    BOOST_TEST(site.get(path, bob).status == 403, query);
    BOOST_TEST(site.get(path, ann).status == 200, query);
  }
  for (const std::string header : kOverrideHeaders) {
    BOOST_TEST(site.get("/site/", bob, {header + ": PUT"}).status == 200);
    BOOST_TEST(site.get("/site/", bob, {header + ": delete"}).status == 403, header);
    BOOST_TEST(site.get("/site/", bob, {header + ": PUT, DELETE"}).status == 403, header);
  }
  BOOST_TEST(site.get("/site/?_method=", cy).status == 200);
  BOOST_TEST(site.get("/site/?_method=PUT", cy).status == 403);
  BOOST_TEST(site.post("/site/?_method=GET", {}, cy).status == 403);
}

// nginx before 1.23 shows the gate only the first of a repeated header.
ON_EVERY_FRONTEND(an_override_that_the_gate_does_not_see_does_not_reach_the_app) {
  Site site(frontend,
            make_site_config("rules = [{deny = '*', methods = 'DELETE'}, {allow = '*'}]"));
  const std::string cookie = site.gate.create_session("ann");
  for (const std::string header : kOverrideHeaders) {
    BOOST_TEST(site.get("/site/", cookie, {header + ": PUT"}).parse_echo().get_header(header) ==
               "PUT");
    for (const std::string& spelling : {header, replace_all(header, "-", "_")}) {
      const Response response =
          site.get("/site/", cookie, {header + ": PUT", spelling + ": DELETE"});
      BOOST_TEST(!response.body_contains("DELETE"), spelling);
    }
  }
}

ON_NGINX_AND_MODULE(an_override_must_be_a_public_method_too) {
  Site site(frontend, make_site_config("allow = ['ann']\npublic = true"));
  BOOST_TEST(site.get("/site/?_method=get").status == 200);
  BOOST_TEST(site.get("/site/?_method=DELETE").status == 401);
  BOOST_TEST(site.get("/site/?_method=DELETE", site.gate.create_session("ann")).status == 200);
  for (const std::string header : kOverrideHeaders) {
    BOOST_TEST(site.get("/site/", "", {header + ": DELETE"}).status == 401, header);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
