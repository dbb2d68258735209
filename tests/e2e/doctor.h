#pragma once

#include <fmt/core.h>

#include "tests/support/scenario.h"

namespace sessiongate::test {

inline ProcessResult run_doctor(const Gate& gate, const std::string& url,
                                const CommandLine& options = {}) {
  return gate.run_command(CommandLine{"doctor", url, "--address", "127.0.0.1", "--json"} + options);
}

inline ProcessResult run_doctor(const Site& site, const std::string& path) {
  return run_doctor(site.gate, site.get_url(path), {"--user", "ann"});
}

inline bool has_finding(const ProcessResult& run, const std::string& level,
                        const std::string& code) {
  return contains(run.output, fmt::format("\"level\": \"{}\",\n    \"code\": \"{}\"", level, code));
}

inline void expect_problem(const ProcessResult& run, const std::string& code,
                           const std::string& detail = {}) {
  BOOST_TEST_INFO_SCOPE(run.output << run.errors);
  BOOST_TEST(run.status == 1);
  BOOST_TEST(has_finding(run, "problem", code), "no problem " << code);
  BOOST_TEST(contains(run.output, detail), "no word of " << detail);
}

}  // namespace sessiongate::test
