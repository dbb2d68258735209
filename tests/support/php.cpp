#include "tests/support/php.h"

#include <fmt/core.h>

#include "tests/support/network.h"

namespace sessiongate::test {
namespace {

constexpr const char* kConfig = R"([global]
error_log = {0}/php.log
[test]
listen = {0}/php.sock
listen.mode = 0666
pm = static
pm.max_children = 2
php_admin_value[session.save_path] = {0}
{1}
)";

// Returns MAJOR.MINOR, which is part of Debian's file names.
std::string get_php_version() {
  return run_process_checked(
      {"php", "-n", "-r", "echo PHP_MAJOR_VERSION, '.', PHP_MINOR_VERSION;"});
}

}  // namespace

std::string make_mod_php_directive() {
  return "LoadModule php_module /usr/lib/apache2/modules/libphp" + get_php_version() + ".so\n";
}

PhpFpm::PhpFpm(const std::string& settings)
    : process_(
          {"php-fpm" + get_php_version(), "--nodaemonize", "--allow-to-run-as-root", "--fpm-config",
           directory_.write("fpm.conf", fmt::format(kConfig, directory_.get_path(), settings))}) {
  process_.wait_until_ready([this] { return accepts_connections("unix:" + get_socket_path()); });
}

PhpFpm::~PhpFpm() {
  // PHP-FPM leaves its process group, so its workers would survive SIGKILL.
  process_.signal(SIGTERM);
  (void)wait_until([this] { return !process_.is_running(); });
}

}  // namespace sessiongate::test
