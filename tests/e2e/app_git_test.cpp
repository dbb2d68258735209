#include <fmt/core.h>

#include "lib/base/text.h"
#include "tests/support/recipe.h"
#include "tests/support/scenario.h"

namespace sessiongate::test {
namespace {

struct GitServer {
  GitServer(Frontend frontend, const std::string& toml)
      : site(frontend,
             Recipe("git", {{"/srv/git", directory.get_path("served")}}).make_site_config(toml)) {
    const std::string bare = directory.get_path("served/project.git");
    run_process_checked({"git", "init", "--bare", "--initial-branch=main", bare});
    run_process_checked({"git", "-C", bare, "config", "core.logAllRefUpdates", "true"});
    if (frontend != Frontend::kNginx) chown_to_nobody(bare);
    directory.write("work/.keep", "");
  }

  // Adds the account `user` in `group`. Returns the repository's URL with that name and a new
  // token.
  std::string create_user_url(const std::string& user, const std::string& group) {
    site.gate.add_account(user, {"--group", group});
    const std::string token =
        site.gate.run_command_checked({"token", "create", user, "--app", "git"});
    return get_url(fmt::format("{}:{}@", user, trim(token)));
  }
  [[nodiscard]] std::string get_url(const std::string& credentials = {}) const {
    return site.web.get_url("/git/project.git", credentials + "127.0.0.1");
  }

  [[nodiscard]] int run_git(const CommandLine& arguments) const {
    const ProcessResult result = run_process(
        CommandLine{"git", "-c", "user.name=Author", "-c", "user.email=author@example.test"} +
            arguments,
        {.environment = {"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GIT_CONFIG_NOSYSTEM=1",
                         "GIT_CONFIG_GLOBAL=/dev/null", "no_proxy=*"},
         .directory = directory.get_path("work")});
    BOOST_TEST_INFO(result.errors);
    return result.status;
  }

  // The commit is large enough for git to use chunked transfer encoding.
  void create_commit() {
    directory.write("work/data", generate_random_bytes(3'000'000));
    BOOST_TEST_REQUIRE(run_git({"init", "--initial-branch=main"}) == 0);
    BOOST_TEST_REQUIRE(run_git({"add", "data"}) == 0);
    BOOST_TEST_REQUIRE(run_git({"commit", "-m", "Add data"}) == 0);
  }

  [[nodiscard]] std::string read_reflog() const {
    return read_file(directory.get_path("served/project.git/logs/refs/heads/main"));
  }

  TempDir directory;
  Site site;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(app_git)

ON_EVERY_FRONTEND(push_with_token_records_user_in_reflog) {
  GitServer server(frontend, "sessiongate.toml");
  const std::string dee = server.create_user_url("dee", "staff");
  server.create_commit();
  BOOST_TEST(server.run_git({"push", server.get_url(), "main"}) != 0);
  BOOST_TEST(server.run_git({"push", server.create_user_url("eve", "guests"), "main"}) != 0);
  BOOST_TEST(server.read_reflog() == "");

  BOOST_TEST(server.run_git({"push", dee, "main"}) == 0);
  BOOST_TEST(contains(server.read_reflog(), " dee <dee@"));
  BOOST_TEST(server.run_git({"clone", server.get_url(), "copy"}) != 0);
  BOOST_TEST(server.run_git({"clone", dee, "copy"}) == 0);
  BOOST_TEST(server.run_git({"diff", "--no-index", "data", "copy/data"}) == 0);
}

ON_EVERY_FRONTEND(public_repository_allows_anonymous_clone_and_restricts_push) {
  GitServer server(frontend, "public.toml");
  if (frontend == Frontend::kApacheStock) {
    BOOST_TEST(is_denied_without_module(server.site, "/git/project.git/info/refs"));
    return;
  }
  server.create_commit();
  BOOST_TEST(server.run_git({"push", server.get_url(), "main"}) != 0);
  BOOST_TEST(server.run_git({"push", server.create_user_url("dee", "staff"), "main"}) == 0);
  BOOST_TEST(contains(server.read_reflog(), " dee <dee@"));
  BOOST_TEST(server.run_git({"clone", server.get_url(), "copy"}) == 0);
  BOOST_TEST(server.run_git({"diff", "--no-index", "data", "copy/data"}) == 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
