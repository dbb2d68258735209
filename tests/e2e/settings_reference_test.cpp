#include <boost/test/unit_test.hpp>
#include <set>

#include "lib/base/text.h"
#include "tests/support/gate.h"

namespace sessiongate::test {
namespace {

using KeySet = std::set<std::string>;

// The error message for an unknown key in `table` lists the accepted keys.
KeySet get_accepted_keys(const std::string& table) {
  TempDir directory;
  const std::string config = directory.write("sessiongate.toml", table + "\nunheard_of = 1\n");
  const std::string errors =
      run_process({get_build_path("bin/sessiongate"), "-c", config, "check"}).errors;
  const std::string prefix = "use one of: ";
  const std::size_t start = errors.find(prefix, errors.find("unheard_of"));
  BOOST_TEST_REQUIRE(start != std::string::npos, errors);
  std::string_view rest = std::string_view(errors).substr(start + prefix.size());
  KeySet keys;
  for (std::string_view list = take_until(rest, '\n'); !list.empty();) {
    keys.emplace(trim(take_until(list, ',')));
  }
  return keys;
}

// Returns the names in backticks in the first column of the table under `heading`.
KeySet get_documented_keys(const std::string& heading) {
  const std::string page = read_file(get_source_path("docs/configuration.md"));
  const std::size_t start = page.find("## " + heading + '\n');
  BOOST_TEST_REQUIRE(start != std::string::npos, heading);
  KeySet keys;
  for (const std::string& line :
       split_lines(page.substr(start, page.find("\n## ", start) - start))) {
    if (!line.starts_with("| `")) continue;
    std::string_view row = std::string_view(line).substr(1);
    for (std::string_view cell = take_until(row, '|'); contains(cell, "`");) {
      take_until(cell, '`');
      keys.emplace(take_until(cell, '`'));
    }
  }
  return keys;
}

BOOST_AUTO_TEST_SUITE(settings_reference)

BOOST_AUTO_TEST_CASE(the_reference_has_exactly_the_keys_that_the_gate_reads) {
  for (const std::string table : {"[store]", "[session]", "[cookie]", "[login]", "[app.NAME]",
                                  "[[app.NAME.rules]]", "[audit]", "[monitoring]"}) {
    BOOST_TEST_CONTEXT(table) {
      BOOST_TEST(get_accepted_keys(table) == get_documented_keys('`' + table + '`'),
                 boost::test_tools::per_element());
    }
  }
  const std::string page = read_file(get_source_path("docs/configuration.md"));
  const KeySet top = get_documented_keys("Top level");
  for (const std::string& key : get_accepted_keys("")) {
    BOOST_TEST((top.contains(key) || contains(page, '[' + key)), key);
  }
}

BOOST_AUTO_TEST_CASE(other_sections_are_documented_on_their_pages) {
  const Fields pages = {{"[accounts]", "users.md"},
                        {"[throttle]", "users.md"},
                        {"[[users]]\ntype = \"htpasswd\"", "user-sources.md"},
                        {"[[users]]\ntype = \"sql\"", "user-sources.md"},
                        {"[[users]]\ntype = \"ldap\"", "ldap.md"},
                        {"[oidc.NAME]", "openid-connect.md"},
                        {"[branding]", "pages.md"}};
  for (const auto& [table, name] : pages) {
    const std::string page = read_file(get_source_path("docs/" + name));
    for (const std::string& key : get_accepted_keys(table)) {
      BOOST_TEST((contains(page, '`' + key + '`') || contains(page, '\n' + key + " =") ||
                  contains(page, '.' + key + ']')),
                 name << " lacks " << key);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace sessiongate::test
