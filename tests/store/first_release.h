#pragma once

#include <chrono>
#include <map>
#include <string>

#include "lib/base/text.h"
#include "sessiongate/session.h"
#include "tests/support/files.h"
#include "tests/support/message.h"

// Fixtures written by release 0.1. Every later release must read them, so the files never change.
namespace sessiongate::test::first_release {

// The wall-clock time at which they were written. It is far in the past, so that no test depends on
// the current date.
inline constexpr std::chrono::sys_seconds kWriteTime{std::chrono::seconds(1'000'000'000)};

[[nodiscard]] inline std::string read_fixture(const std::string& name) {
  return read_file(get_source_path("tests/fixtures/0.1/" + name));
}

// Parses a fixture file with a name, a space and a value on each line.
[[nodiscard]] inline std::map<std::string, std::string> read_fixture_values(
    const std::string& name) {
  std::map<std::string, std::string> values;
  for (const std::string& line : split_lines(read_fixture(name))) {
    std::string_view rest = line;
    const std::string label(take_until(rest, ' '));
    if (label != "#") values[label] = rest;
  }
  return values;
}

// Returns a cookie, token or code that release 0.1 issued.
[[nodiscard]] inline std::string get_issued_value(const std::string& label) {
  return read_fixture_values("handed-out.txt").at(label);
}

[[nodiscard]] inline Identity make_zoe_identity() {
  return {"zoë", {"staff", "ops"}, "Zoë Тест", "zoe@example.test", "accounts", {{"room", "7"}}};
}

}  // namespace sessiongate::test::first_release
