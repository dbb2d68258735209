// The native examples, built against an installed copy, behind nginx and beside a legacy app.

#include <boost/test/unit_test.hpp>

#include "tests/e2e/installed.h"
#include "tests/support/browser.h"
#include "tests/support/site.h"

namespace sessiongate::test {
namespace {

struct ExamplesFixture : InstallFixture {
  // `build` is a shell command that writes the programs to `output_directory`.
  ExamplesFixture(const std::string& build, const std::string& output_directory) {
    work_directory.copy(get_source_path("examples/native"), "native");
    const ProcessResult built = run_shell(build);
    BOOST_TEST_REQUIRE(built.status == 0, built.output << built.errors);

    const std::string passwords = work_directory.get_path("passwords");
    run_process_checked({"htpasswd", "-ciB", passwords, "dee"}, {.input = kPassword});
    const auto start_handler = [&](const std::string& name, const CommandLine& arguments,
                                   const std::string& address) {
      handlers
          .emplace_back(CommandLine{work_directory.get_path(output_directory + name),
                                    site.gate.get_config_path()} +
                        arguments)
          .wait_until_ready([&] { return accepts_connections(address); });
    };
    const std::string cart = work_directory.get_path("cart.sock");
    const std::string club = work_directory.get_path("own_login.sock");
    start_handler("cart", {cart}, "unix:" + cart);
    start_handler("own_login", {club, passwords}, "unix:" + club);
    start_handler("http_server", {std::to_string(port)}, make_loopback_address(port));
  }

  [[nodiscard]] std::string get_nginx_locations() const {
    const std::string shipped = read_file(get_source_path("examples/native/nginx.conf"));
    return replace_all(replace_all(shipped, "/run/examples", work_directory.get_path()),
                       "127.0.0.1:8081", make_loopback_address(port));
  }

  int port = allocate_port();
  Site site{Frontend::kNginx,
            {.gate = {.tables = "[app.shop]\nallow = '*'\ndeny = 'bob'", .store_timeout = "20s"},
             .web = {.host = {.nginx = get_nginx_locations()}}}};
  std::deque<Process> handlers;
};

void expect_gate_login_authorizes_handlers(const Site& site) {
  Browser ann;
  BOOST_TEST(ann.log_in(site.get_url("/cart/"), "ann", kPassword).body == "The cart of ann\n");
  BOOST_TEST(ann.open(site.get_url("/wiki/")).parse_echo().get_header("Remote-User") == "ann");
  BOOST_TEST(ann.open(site.get_url("/api/me")).body == "ann");
  BOOST_TEST(split_lines(ann.open(site.get_url("/api/sessions")).body).size() == 1U);
  BOOST_TEST(ann.open(site.get_url("/club/")).body_contains("Welcome"));

  const std::string copied_cookie = ann.get_session_cookie();
  for (const char* header : {kAcceptHtml, kAcceptJson, "Sec-Fetch-Dest: empty"}) {
    BOOST_TEST(site.get("/cart/", copied_cookie, {header}).get_header("Cache-Control") ==
               "private, no-store");
  }
  BOOST_TEST(site.get("/cart/", copied_cookie, {"Accept: image/*"}).get_header("Cache-Control") ==
             "private");
  ann.post(site.get_url("/_gate/logout"), {});
  for (const char* path : {"/cart/", "/club/", "/api/me"}) {
    BOOST_TEST(site.get(path, copied_cookie).status == 401, path);
    BOOST_TEST(site.get(path, copied_cookie, {kAcceptHtml}).status == 302, path);
    BOOST_TEST(site.get(path, site.log_in("bob")).status == 403, path);
  }
}

void expect_handler_login_authorizes_legacy_app(const Site& site) {
  Browser dee;
  const Response form = dee.open(site.get_url("/club/news?page=2"));
  BOOST_TEST_REQUIRE(form.url.starts_with(site.get_url("/club/login?next=")));
  BOOST_TEST(dee.post(form.url, {{"username", "dee"}, {"password", "wrong"}}).status == 401);
  BOOST_TEST(dee.post(form.url, {{"username", "eve"}, {"password", kPassword}}).status == 401);
  const Fields valid_form = {{"username", "dee"}, {"password", kPassword}};
  BOOST_TEST(dee.post(form.url, valid_form).url == site.get_url("/club/news?page=2"));

  const Message app_request = dee.open(site.get_url("/wiki/")).parse_echo();
  BOOST_TEST(app_request.get_header("Remote-User") == "dee");
  BOOST_TEST(app_request.get_header("Remote-Groups") == "club");

  const std::string copied_cookie = dee.get_session_cookie();
  dee.post(site.get_url("/club/logout"), {});
  BOOST_TEST(site.get("/wiki/", copied_cookie).status == 401);
  BOOST_TEST(dee.get_session_cookie().empty());

  BOOST_TEST(site.post("/club/login?next=//other.test", valid_form).get_header("Location") ==
             "/club/");
  BOOST_TEST(site.post("/club/login", valid_form, "", {"Origin: http://other.test"}).status == 403);
}

void expect_cart_is_per_session(const Site& site) {
  const std::string cy = site.log_in("cy");
  BOOST_TEST(site.post("/cart/?item=pear&count=3", {}, cy).status == 200);
  BOOST_TEST(site.post("/cart/?item=plum&count=1", {}, cy).status == 200);
  BOOST_TEST(site.post("/cart/?item=plum&count=0", {}, cy).status == 200);
  BOOST_TEST(site.post("/cart/?item=fig&count=9", {}, cy, {"Origin: http://other.test"}).status ==
             403);
  BOOST_TEST(site.get("/cart/", cy).body == "The cart of cy\n3 x pear\n");
  BOOST_TEST(site.get("/cart/", site.log_in("cy")).body == "The cart of cy\n");
}

void expect_503_during_outage(Site& site) {
  const std::string cookie = site.log_in("ann");
  site.nodes[0].kill();
  for (const char* path : {"/cart/", "/club/", "/api/me"}) {
    BOOST_TEST(site.get(path, cookie).status == 503, path);
  }
}

// Runs all scenarios on one build, because building takes far longer than they do.
void verify_examples(ExamplesFixture&& examples) {
  expect_gate_login_authorizes_handlers(examples.site);
  expect_handler_login_authorizes_legacy_app(examples.site);
  expect_cart_is_per_session(examples.site);
  expect_503_during_outage(examples.site);
  for (const Process& handler : examples.handlers) {
    BOOST_TEST(handler.get_stdout() + handler.get_stderr() == "");
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(library_examples)

BOOST_AUTO_TEST_CASE(pkg_config_build_shares_sessions_with_legacy_app) {
  verify_examples({"make -C native", "native/"});
}

BOOST_AUTO_TEST_CASE(cmake_build_shares_sessions_with_legacy_app) {
  verify_examples({"cmake -S native -B build && cmake --build build", "build/"});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
