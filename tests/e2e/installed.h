#pragma once

#include <filesystem>
#include <string>

#include "tests/support/files.h"
#include "tests/support/process.h"

namespace sessiongate::test {

// Runs `make install` with `variables` for this test's build directory, without rebuilding.
inline void run_make_install(const CommandLine& variables) {
  const std::string build =
      std::filesystem::relative(get_build_path("bin/.."), get_source_path("."));
  run_process_checked(
      CommandLine{"make", "--old-file=all", "install", "BUILD=" + build} + variables,
      {.environment = {"MAKEFLAGS=", "DESTDIR="}, .directory = get_source_path(".")});
}

// An installation under a temporary prefix, and a build directory outside the checkout.
struct InstallFixture {
  InstallFixture() { run_make_install({"PREFIX=" + prefix.get_path()}); }

  // Runs `command` in `work_directory`, with pkg-config and CMake pointed at `prefix`.
  [[nodiscard]] ProcessResult run_shell(const std::string& command,
                                        const std::string& input = {}) const {
    Process process({"sh", "-c", command},
                    {.input = input,
                     .environment = {"MAKEFLAGS=", "CXXFLAGS=-Wall -Wextra -Wpedantic -Werror",
                                     "PKG_CONFIG_PATH=" + prefix.get_path("lib/pkgconfig"),
                                     "CMAKE_PREFIX_PATH=" + prefix.get_path()},
                     .directory = work_directory.get_path()});
    const int status = process.wait(std::chrono::minutes(5));
    return {status, process.get_stdout(), process.get_stderr()};
  }

  TempDir prefix;
  TempDir work_directory;
};

}  // namespace sessiongate::test
