#pragma once

#include <string>

#include "tests/support/files.h"
#include "tests/support/process.h"

namespace sessiongate::test {

// Returns the LoadModule directive for mod_php, which needs the prefork MPM.
[[nodiscard]] std::string make_mod_php_directive();

// PHP-FPM on a socket of its own, serving from construction on.
class PhpFpm {
 public:
  // `settings` are further lines for its pool.
  explicit PhpFpm(const std::string& settings = {});
  ~PhpFpm();
  PhpFpm(const PhpFpm&) = delete;
  PhpFpm& operator=(const PhpFpm&) = delete;

  [[nodiscard]] std::string get_socket_path() const { return directory_.get_path("php.sock"); }

 private:
  TempDir directory_;
  Process process_;
};

}  // namespace sessiongate::test
