#pragma once

#include <string>

#include "tests/support/files.h"
#include "tests/support/process.h"

namespace sessiongate::test {

// Writes NAME.key and NAME.crt, a self-signed certificate that is valid only for 127.0.0.1. Returns
// the certificate's path.
inline std::string write_certificate(const TempDir& directory, const std::string& name) {
  run_process_checked(
      {"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
       "-subj", "/CN=" + name + ".test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout",
       name + ".key", "-out", name + ".crt"},
      {.directory = directory.get_path()});
  return directory.get_path(name + ".crt");
}

}  // namespace sessiongate::test
