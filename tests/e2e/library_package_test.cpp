// The installed library: file layout, exported symbols, and compilation against its headers.

#include <boost/test/unit_test.hpp>
#include <filesystem>

#include "lib/base/text.h"
#include "tests/e2e/installed.h"
#include "tests/support/message.h"

namespace sessiongate::test {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> list_files_recursively(const std::string& directory) {
  std::vector<std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(directory)) {
    if (!entry.is_directory()) files.push_back(entry.path().string().substr(directory.size()));
  }
  return files;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(library_package)

BOOST_AUTO_TEST_CASE(private_prefix_contains_all_files) {
  const TempDir stage;
  run_make_install({"PREFIX=/opt/gate", "DESTDIR=" + stage.get_path()});
  for (const std::string& file : list_files_recursively(stage.get_path())) {
    BOOST_TEST(file.starts_with("/opt/gate/"), file);
  }
  for (const char* file :
       {"bin/sessiongate", "lib/libsessiongate.so", "lib/apache2/modules/mod_sessiongate.so",
        "etc/apache2/sessiongate/sessiongate.conf"}) {
    BOOST_TEST(fs::exists(stage.get_path("opt/gate/") + file), file);
  }
  run_process_checked(
      {"diff", "-r", get_source_path("nginx"), stage.get_path("opt/gate/etc/nginx/sessiongate")});
  BOOST_TEST(run_process({"grep", "-rl", stage.get_path(), stage.get_path()}).output == "");
}

BOOST_AUTO_TEST_CASE(system_prefix_installs_into_web_server_directories) {
  const TempDir stage;
  run_make_install({"PREFIX=/usr/local", "DESTDIR=" + stage.get_path()});
  for (const char* file :
       {"usr/local/bin/sessiongate", "etc/nginx/sessiongate/server.conf",
        "etc/apache2/sessiongate/sessiongate.conf", "usr/lib/apache2/modules/mod_sessiongate.so"}) {
    BOOST_TEST(fs::exists(stage.get_path(file)), file);
  }
}

BOOST_AUTO_TEST_CASE(the_library_is_small_and_has_a_soname_and_no_fastcgi) {
  const TempDir directory;
  run_process_checked(
      {"strip", "-o", directory.get_path("stripped"), get_build_path("lib/libsessiongate.so")});
  BOOST_TEST(fs::file_size(directory.get_path("stripped")) <= 600U * 1024);
  const std::string dynamic =
      run_process_checked({"readelf", "--dynamic", directory.get_path("stripped")});
  BOOST_TEST(contains(dynamic, "[libsessiongate.so.0]"));
  BOOST_TEST(!contains(dynamic, "fcgi"));
}

BOOST_AUTO_TEST_CASE(library_exports_only_declared_symbols) {
  const std::string headers =
      run_process_checked({"grep", "-rh", "SESSIONGATE_EXPORT", get_source_path("lib/include")});
  const auto symbols =
      split_lines(run_process_checked({"nm", "--dynamic", "--defined-only", "--demangle",
                                       "--just-symbols", get_build_path("lib/libsessiongate.so")}));
  BOOST_TEST(contains(join(symbols, " "), "Identity::operator=="));
  for (const std::string& symbol : symbols) {
    const std::string_view namespace_prefix = "sessiongate::";
    BOOST_TEST_REQUIRE(contains(symbol, namespace_prefix), symbol);
    const std::string rest = symbol.substr(symbol.find(namespace_prefix) + namespace_prefix.size());
    const std::string name = rest.substr(0, rest.find_first_of(":[("));
    if (rest.starts_with("Identity::operator==")) continue;
    BOOST_TEST((contains(headers, ' ' + name) && !contains(symbol, "Parts")), symbol);
  }
}

BOOST_FIXTURE_TEST_CASE(each_header_is_self_contained_in_cpp17, InstallFixture) {
  const std::string directory = prefix.get_path("include/sessiongate");
  for (const std::string& name : list_files_recursively(directory)) {
    // -H lists every file that is included.
    const ProcessResult compiled = run_shell(
        "g++ $CXXFLAGS -std=c++17 -fsyntax-only -H $(pkg-config --cflags sessiongate) -xc++ -",
        "#include <sessiongate" + name + ">\n");
    BOOST_TEST(compiled.status == 0, compiled.errors);
    for (const char* library : {"boost", "memcached", "sodium", "toml"}) {
      BOOST_TEST(!contains(compiled.errors, library), name << " includes " << library);
    }
    BOOST_TEST(contains(compiled.errors, "fcgiapp.h") == (name == "/fcgi.h"), name);
  }
}

BOOST_FIXTURE_TEST_CASE(discarded_result_causes_compiler_warning, InstallFixture) {
  const ProcessResult compiled =
      run_shell("g++ $CXXFLAGS -fsyntax-only $(pkg-config --cflags sessiongate) -xc++ -",
                "#include <sessiongate/store.h>\n"
                "void forget(const sessiongate::Store& store) { store.log_out({}); }\n");
  BOOST_TEST(contains(compiled.errors, "unused-result"));
}

BOOST_FIXTURE_TEST_CASE(the_code_in_the_manual_compiles_and_links, InstallFixture) {
  std::string code;
  bool in_code = false;
  for (const std::string& line : split_lines(read_file(get_source_path("docs/library.md")))) {
    if (line.starts_with("```")) {
      in_code = line == "```cpp";
    } else if (in_code) {
      code += line + '\n';
    }
  }
  const ProcessResult built = run_shell(
      "g++ $CXXFLAGS -std=c++17 -xc++ - $(pkg-config --cflags --libs sessiongate fcgi)", code);
  BOOST_TEST(built.status == 0, built.errors);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sessiongate::test
