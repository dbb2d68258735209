#include <boost/test/unit_test.hpp>

#include "tests/support/files.h"
#include "tests/support/message.h"
#include "tests/support/process.h"

namespace sessiongate::test {
namespace {

std::string get_command_output(const CommandLine& arguments) {
  return run_process_checked(CommandLine{get_build_path("bin/sessiongate")} + arguments);
}

// Returns bash's completions for the last of `words`.
std::string get_completions(const CommandLine& words) {
  const std::string script =
      get_command_output({"completion"}) +
      R"(COMP_WORDS=("$0" "$@") COMP_CWORD=$#; _sessiongate; printf %s "${COMPREPLY[*]}")";
  return run_process_checked(CommandLine{"bash", "-c", script, "sessiongate"} + words);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(manual)

BOOST_AUTO_TEST_CASE(the_reference_of_commands_is_up_to_date) {
  const bool is_up_to_date = read_file(get_source_path("docs/commands.md")) ==
                             get_command_output({"manual", "--markdown"});
  BOOST_TEST(is_up_to_date, "run: build/bin/sessiongate manual --markdown >docs/commands.md");
}

BOOST_AUTO_TEST_CASE(the_man_page_renders_without_a_warning) {
  const ProcessResult page = run_process({"groff", "-man", "-Tascii", "-P-cbou", "-ww"},
                                         {.input = get_command_output({"manual"})});
  BOOST_TEST(page.errors == "");
  BOOST_TEST(contains(page.output, "session revoke [ID] [--user VALUE]"));
}

BOOST_AUTO_TEST_CASE(bash_completes_commands_and_their_options) {
  BOOST_TEST(get_completions({"se"}) == "serve session");
  BOOST_TEST(get_completions({"-c", "user", "key", "r"}) == "rotate retire");
  BOOST_TEST(get_completions({"session", "list", "key", "--j"}) == "--json");
  BOOST_TEST(get_completions({"doctor", "--user", ""}) == "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
